"""The language of answers, which `extract` tells."""

from jurybox.code.extract import likely_language as likely_language
