"""What runs inside the sandbox, sent there with each program.

These modules run on the user's interpreter, from Python 3.9 on. Start-up is most of a program's cost, so at module
level they import only each other and what is built into the interpreter: not even os, json or typing.
"""
