"""The messages that a game's program gets and sends: one line of JSON each."""

import codecs
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import from_json, to_json

from sparring.core.errors import GameError
from sparring.core.text import counted, printable
from sparring.envs.programs.process import MOST_BYTES, Process, quoted

VERSION = 1
_MARGIN = 32  # a game's answers may grow this many times, as from 0 to a fraction of 17 digits

Call = tuple[Any, ...]  # a method's name, a game's number, and the arguments


class Greeting(BaseModel):
    """The program's first answer. The plain game's checks judge its first three members."""

    model_config = ConfigDict(extra="forbid", strict=True)

    seats: Any
    actions: Any
    perfect_information: Any = None
    methods: list[str] = []  # the optional ones that it has
    kwargs: list[str] = []  # the names that it takes


class Program:
    """Holds many games. After one failure, every request raises the same error."""

    def __init__(self, process: Process, kwargs: Mapping[str, Any]) -> None:
        self._process, self._id, self._answer_bytes = process, 0, 1
        self._failure: str | None = None
        self.close = weakref.finalize(self, process.close)
        line, answer = self._exchange({"protocol": VERSION, "kwargs": kwargs})
        if (version := answer.pop("protocol", None)) != VERSION or version is True:
            raise self._failed(
                f"The program's first answer is {quoted(line)}, and this Sparring speaks only "
                f'"protocol": {VERSION}. Use the adapter that came with it.'
            )
        try:
            self.greeting = Greeting.model_validate(answer)
        except ValidationError as error:
            first = error.errors()[0]
            raise self._failed(
                f"The program's first answer, {quoted(line)}, is wrong at "
                f"{printable(first['loc'][0]):.60}: {first['msg']}."
            ) from None

    def ask(self, calls: Sequence[Call]) -> list[Any]:
        """An answer for each call, in as few messages as the limit on their size allows."""
        answers: list[Any] = []
        while len(answers) < len(calls):
            most = max(MOST_BYTES // _MARGIN // self._answer_bytes, 1)
            answers += self._ask(calls[len(answers) :][:most])
        return answers

    def _ask(self, calls: Sequence[Call]) -> list[Any]:
        self._id += 1
        line, answer = self._exchange({"id": self._id, "calls": calls})
        answers = answer.get("answers")
        if answer.get("id") != self._id or type(answers) is not list or len(answers) != len(calls):
            raise self._failed(
                f'The program sent {quoted(line)}, where {{"id": {self._id}, "answers": [...]}} '
                f"with {counted(len(calls), 'answer')} was due. {_ONLY_ANSWERS}"
            )
        self._answer_bytes = max(self._answer_bytes, len(line) // len(calls))
        return answers

    def _exchange(self, request: Any) -> tuple[bytes, dict[str, Any]]:
        if self._failure:
            raise GameError(self._failure)
        try:
            line = self._process.answer(to_json(request))
            answer = from_json(line.removeprefix(codecs.BOM_UTF8))
        except GameError as error:
            raise self._failed(str(error)) from None
        except ValueError as error:
            problem = f"is not JSON ({error})"
        else:
            if isinstance(answer, dict):
                return line, answer
            problem = "is not a JSON object"
        raise self._failed(f"The program printed {quoted(line)}, which {problem}. {_ONLY_ANSWERS}")

    def _failed(self, text: str) -> GameError:
        self._failure = text
        self._process.kill()
        self.close()
        return GameError(text)


_ONLY_ANSWERS = "Write only answers on stdout, one a line, and print debug text on stderr."
