"""An agent as one source file: a template from `templates/`, filled in with its `Program`."""

import json
import re
import string
import textwrap
from collections.abc import Mapping
from importlib import resources
from typing import Any

from sparring.agents.policy import Policy
from sparring.core.spaces import SEAT, Role
from sparring.export.code import C_SHARP, JAVASCRIPT, Code, Language, c_language, write_code
from sparring.export.move import (
    Move,
    branches,
    flat_fields,
    flat_size,
    joined,
    limits,
    split_fields,
)
from sparring.export.tracing import trace
from sparring.store.formats import VERSIONS

MARK = "Written by `sparring export`"  # at the top of each file, so that it may be replaced


class Source:
    """Traces the policy once, for any number of languages."""

    def __init__(self, policy: Policy, role: Role, metadata: Mapping[str, Any]) -> None:
        space, size = role.action, len(role.action.bounds)

        def function(given: dict[str, Any]) -> dict[str, Any]:
            named = {name: given[f"{name}_in"] for name in ("legal", "memory", SEAT)}
            move = Move.of(policy, role, named | split_fields(role, given["obs_in"]))
            return {
                "probs_out": move.probs,
                "action_out": move.action(given["noise_in"]),
                "memory_out": move.memory,
                "value_out": joined([] if move.value is None else [move.value]),
            }

        inputs = {"obs": flat_size(role), "legal": space.choices, "memory": policy.memory_size}
        inputs |= {SEAT: 1, "noise": size}
        outputs = {"probs": space.choices, "action": size, "memory": policy.memory_size, "value": 1}
        self._program = trace(function, {f"{name}_in": [n] for name, n in inputs.items()})
        self._ports = {f"{name}_in": n for name, n in inputs.items()}
        self._ports |= {f"{name}_out": n for name, n in outputs.items()}
        self._info = {
            "format_version": VERSIONS["source"],
            **metadata,
            "needs_seat": role.sees_seat,
            "has_value": policy.value is not None,
            "obs_size": flat_size(role),
            "obs": flat_fields(role),
            "choices": space.choices,
            "branches": branches(space),
            "bounds": limits(space),
            "memory_size": policy.memory_size,
        }

    def javascript(self) -> str:
        return self._filled("agent.js", JAVASCRIPT, export="export ")

    def page_script(self) -> str:
        """The body of a function, with weights of 16 bits so that three levels are small."""
        return self._filled("agent.js", JAVASCRIPT._replace(bits=15), export="")

    def c_sharp(self, stem: str) -> str:
        """The class is named after the file, unless the code already uses that name."""
        name = "".join(word[0].upper() + word[1:] for word in _words(stem))
        code = re.sub("//.*", "", template("Agent.cs").template)
        is_taken = re.search(rf"\b{name}\b", code) or name == "MathF"
        return self._filled("Agent.cs", C_SHARP, name=name + "Agent" * bool(is_taken))

    def c(self, stem: str) -> str:
        """Every name starts with the file's, so that several agents can share a program."""
        name = "_".join(_words(stem)).lower()
        return self._filled("agent.h", c_language(name), name=name, NAME=name.upper())

    def _filled(self, file: str, language: Language, **names: str) -> str:
        info, code = self._info, write_code(self._program, self._ports, language)
        lines = [f"{quoted(key)}: {quoted(value)}," for key, value in info.items()]
        lists = {
            "seats": info["seats"],
            "sizes": [each["choices"] for each in info["branches"]],
            "starts": [each["start"] for each in info["branches"]],
        }
        return template(file).substitute(
            {key: quoted(value) for key, value in info.items()},
            **{key: "".join(f"{each}, " for each in values) for key, values in lists.items()},
            **_indented(code, language),
            **names,
            mark=MARK,
            info="\n".join(language.info_line + line for line in lines),
            seat_count=len(info["seats"]),
            branch_count=len(info["branches"]),
            continuous_size=len(info["bounds"]),
        )


def template(file: str) -> string.Template:
    return string.Template((resources.files(__package__) / "templates" / file).read_text("utf-8"))


def quoted(value: Any) -> str:
    """JSON in ASCII, which cannot end a comment or a script, or form a trigraph of C."""
    return re.sub(r"[<>&*?]", lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value))


def _indented(code: Code, language: Language) -> dict[str, str]:
    return {
        part: textwrap.indent("\n".join(lines), " " * language.indents[part])
        for part, lines in code._asdict().items()
    }


def _words(stem: str) -> list[str]:
    """In ASCII, and starting with a letter. Other letters are spelt by their code points."""
    spelt = re.sub(r"[^\0-\x7f]", lambda found: f"u{ord(found[0]):x}", stem)
    words = re.findall("[A-Za-z0-9]+", spelt)
    return words if words and words[0][0].isalpha() else ["agent", *words]
