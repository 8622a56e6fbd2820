"""A DSPy module that supplies context before a call and records an episode after it."""

import asyncio
import inspect
from collections.abc import Mapping
from typing import Any

from keybook.adapters import require_extra
from keybook.adapters.store_proxy import StoreProxy
from keybook.knowledge_base import KnowledgeBase
from keybook.model.credentials import redact_credentials
from keybook.model.errors import InvalidInputError, KeybookError
from keybook.model.fields import shorten_text
from keybook.model.sanitize import escape_control_characters

with require_extra("dspy"):
    from dspy.predict.predict import Predict
    from dspy.primitives.module import Module
    from dspy.primitives.prediction import Prediction

_MAX_FIELD_LENGTH = 2000


class WithMemory(Module):
    """Wraps `program`, passing `kb.context` for its other inputs in the input `field`.

    `budget` and `session` are passed to `kb.context`. Each call is recorded as an episode. With
    `keep`, the summary of a successful call is committed.
    """

    def __init__(
        self,
        program: Module,
        kb: KnowledgeBase,
        *,
        field: str = "memory",
        budget: int | None = None,
        session: str | None = None,
        keep: bool = False,
    ) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        if field not in _get_input_names(program):  # DSPy would only warn and omit the context
            raise InvalidInputError(
                f"The program has no input named {field!r}.",
                f'Add it, as in "{field}, question -> answer", or name another with field=.',
            )
        # Saved programs contain these attribute names, so they must not change.
        self.program, self._handle = program, StoreProxy(kb, "dspy")
        self.field, self.budget, self.session, self.keep = field, budget, session, keep

    def forward(self, **inputs: Any) -> Any:
        """Call the program with kb context, and record its result or error as an episode."""
        episode = self._start_episode(inputs)
        try:
            result = self.program(**inputs, **self._get_context(episode, inputs))
        except BaseException as error:
            self._record_failure(episode, error)
            raise
        self._end_episode(episode, result)
        return result

    async def aforward(self, **inputs: Any) -> Any:
        """Await the program with kb context, and record its result or error as an episode."""
        episode = self._start_episode(inputs)  # not awaited, so cancellation cannot leave it open
        try:
            context = await asyncio.to_thread(self._get_context, episode, inputs)
            result = await self.program.acall(**inputs, **context)
        except BaseException as error:
            self._record_failure(episode, error)
            raise
        await asyncio.to_thread(self._end_episode, episode, result)
        return result

    def _start_episode(self, inputs: Mapping[str, Any]) -> str:
        """Start an episode whose task is `inputs`, and return its id."""
        if self.field in inputs:
            raise InvalidInputError(
                f"The input {self.field!r} comes from kb.", "Omit it from the call."
            )
        return self._handle.kb.episode_start(_format_fields(inputs) or "A call with no inputs").id

    def _get_context(self, episode: str, inputs: Mapping[str, Any]) -> dict[str, str]:
        """Return `{field: context}` for `inputs`, recording the read in `episode`."""
        query = shorten_text(" ".join(map(str, inputs.values())), _MAX_FIELD_LENGTH)
        kb = self._handle.kb.in_episode(episode)
        return {self.field: kb.context(query, budget=self.budget, session=self.session).text}

    def _end_episode(self, episode: str, result: Any) -> None:
        """End `episode` with `result` as its summary; if rejected, record that and re-raise."""
        outputs = (
            {name: result[name] for name in result}
            if isinstance(result, Prediction)
            else {"result": result}
        )
        try:
            self._handle.kb.episode_end(episode, _format_fields(outputs) or None, keep=self.keep)
        except KeybookError as error:  # the summary was rejected
            self._record_failure(episode, error)
            raise

    def _record_failure(self, episode: str, error: BaseException) -> None:
        """End `episode` with `error` as its summary, which is never committed."""
        self._handle.kb.episode_end(
            episode, _format_fields({"failed": f"{type(error).__name__}: {error}"})
        )


def _get_input_names(program: Any) -> set[str]:
    """Return the parameters of `forward`, plus its predictors' inputs if it takes **kwargs."""
    forward = getattr(type(program), "forward", None) or type(program).aforward
    parameters = inspect.signature(forward).parameters
    has_var_keyword = any(item.kind is item.VAR_KEYWORD for item in parameters.values())
    predictors = program.named_sub_modules(Predict) if has_var_keyword else ()
    return {*parameters, *(name for _, item in predictors for name in item.signature.input_fields)}


def _format_fields(fields: Mapping[str, Any]) -> str:
    """Return the first 50 `fields` as redacted, truncated `name: value` lines."""
    # Redact before truncating, since a truncated credential is not detected.
    lines = (
        escape_control_characters(redact_credentials(f"{name}: {value}"))
        for name, value in fields.items()
    )
    return "\n".join([shorten_text(line, _MAX_FIELD_LENGTH) for line in lines][:50])
