"""The stored site: its versions, their history, previews and publishing."""
