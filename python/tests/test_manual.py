import doctest
import re
from pathlib import Path


def test_the_examples_give_what_they_show(repository):
    page = (repository / "docs/python.md").read_text()
    blocks = re.findall(r"^```(\w+)(?: file=(\S+))?\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    for _, name, text in blocks:
        if name:
            Path(name).write_text(text)
    session = "".join(text for language, _, text in blocks if language == "pycon")
    failed, tried = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(session, {}, "python.md", None, 0))
    assert failed == 0 and tried == session.count(">>> ")
