"""Programs that run a user's regular expressions, which can take for ever."""

from typing import Any

import regex
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable


def search(pattern: str, text: str) -> bool:
    r"""As in JavaScript, \w, \d and \b are ASCII's, unless the pattern asks for Unicode with \p."""
    flags = regex.UNICODE if r"\p{" in pattern.lower() else regex.ASCII
    pattern = regex.sub(r"(?<!\\)\\k<(\w+)>", r"(?P=\1)", pattern)
    return regex.search(pattern, text, flags) is not None


def validate(schema: dict[str, Any], value: Any) -> dict[str, str]:
    """Empty if the value fits. Otherwise it has the `problem`, or a $ref that is `unresolved`."""
    # With an empty registry, a $ref is never fetched.
    validator = validator_for(schema, Draft202012Validator)(schema, registry=Registry())
    try:
        problem = best_match(validator.iter_errors(value))
    except Unresolvable as error:
        return {"unresolved": error.ref}
    except RecursionError:
        return {"problem": "It is nested too deeply."}
    return {"problem": f"{problem.json_path}: {problem.message}"} if problem else {}
