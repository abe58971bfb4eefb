"""No way of writing Python tests lets a wrong answer pass because they never ran."""

import pytest

from packgate.core.errors import Invalid
from packgate.data import graders
from packgate.data.tasks import Assets, Task

RIGHT, WRONG = "def half(n): return n / 2", "def half(n): return n - 2"
CASE = "import unittest\nclass Halves(unittest.TestCase):\n"


def graded(tests, output):
    task = Task(prompt="?", tests=tests)
    graders.named("python").check(task, Assets())
    return graders.grade("python", task, output, Assets())


@pytest.mark.parametrize(
    "tests",
    [
        "async def test_it():\n    assert half(6) == 3",
        "def test_it(n=6):\n    assert half(n) == 3",
        "def main():\n    assert half(6) == 3",
        "class Checks:\n    def it_halves(self):\n        assert half(6) == 3",
        "def check(f):\n    assert f(6) == 3\ndef test_it():\n    check(half)",
        "try:\n    assert half(6) == 3\nexcept AssertionError:\n    print('failed')",
        "try:\n    half(6) == 3 and 1 / 0\n    assert False\nexcept:\n    pass",
        "try:\n    assert half(6) == 3 and half('')\nexcept TypeError:\n    pass",
        CASE + "    def test_it(self):\n        with self.subTest(): self.assertEqual(half(6), 3)",
    ],
)
def test_tests_run_however_they_are_written(tests):
    assert [graded(tests, output).reason for output in (RIGHT, WRONG)] == [None, "wrong answer"]


@pytest.mark.parametrize(
    "tests",
    [
        "assert half(4) == 2\ndef test_it(n, half_n):\n    assert half(n) == half_n",
        "def test_it():\n    assert half(6) == 3\ndef test_it():\n    assert half(4) == 2",
        "def test_it():\n    yield\n    assert half(6) == 3",
        "assert (half(6) == 3, 'no')",
        "assert (half(n) == 3 for n in [6])",
        "assert half(4) == 2\nhalf(6) == 3",
        "print(half(6))",
        CASE + "    async def test_it(self): self.assertEqual(half(6), 3)",
        CASE + "    @unittest.skip('later')\n    def test_it(self): self.assertEqual(half(6), 3)",
        CASE + "    def test_it(self): self.assertTrue(half(6), 3)",
    ],
)
def test_tests_that_cannot_fail_are_refused(tests):
    with pytest.raises(Invalid, match="`tests`"):
        graded(tests, RIGHT)


def test_an_answer_fails_where_no_assert_is_reached():
    assert "No assert" in graded("for n in evens(): assert n % 2 == 0", "def evens(): return []").detail


def test_an_answer_cannot_skip_its_tests():
    tests = CASE + "    def test_it(self): self.assertEqual(half(6), 3)"
    assert not graded(tests, "import unittest\ndef half(n): raise unittest.SkipTest").passed
