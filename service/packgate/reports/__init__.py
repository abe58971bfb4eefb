"""A report in words, as Markdown and as JUnit XML, with what to try next."""
