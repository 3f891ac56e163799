"""One part of a template (subject, HTML or text), compiled and ready to run."""

from dataclasses import dataclass
from itertools import islice
from traceback import walk_tb

import jinja2

from adapters.outbound.rendering import sandbox
from adapters.outbound.rendering.limits import (
    MAX_RENDERED_CHARACTERS,
    MAX_SUBJECT_CHARACTERS,
    MAX_TEMPLATE_CHARACTERS,
    MAX_TEMPLATE_TOKENS,
    TemplateFaultError,
)
from adapters.outbound.rendering.rewriting import ALL_VARIABLES, Rewriter
from adapters.outbound.rendering.syntax_hints import foreign_syntax
from adapters.outbound.rendering.values import MissingVariableError
from domain.failures import DeliveryError, Reason
from domain.templates import TemplateProblem

# A library's own message may quote a value, so only the kind of error is told.
_KINDS: dict[type[Exception], str] = {
    ZeroDivisionError: "division by zero",
    OverflowError: "a number is too large",
    RecursionError: "a value is nested too deeply",
    TypeError: "a value or argument is of the wrong type",
}
_SYNTAX_FIXES = {"Missing end of comment tag": "close it with `#}` or, in CSS, put a space between `{` and `#`"}


@dataclass(frozen=True, slots=True)
class Part:
    name: str
    source: str
    code: jinja2.Template
    uses_all_variables: bool

    def run(self, variables: dict[str, object]) -> list[str]:
        """The output in pieces. In HTML, what the author wrote is `str` and what was worked out is `Markup`."""
        if self.uses_all_variables:
            variables = {**variables, ALL_VARIABLES: variables}
        code = self.code
        try:
            # Not `render`, which would copy the variables and join the pieces.
            pieces = list(code.root_render_func(code.new_context(variables, shared=True)))
            limit = MAX_SUBJECT_CHARACTERS if self.name == "subject" else MAX_RENDERED_CHARACTERS
            if sum(map(len, pieces)) > limit:
                raise TemplateFaultError(f"the result is larger than the limit of {limit:,} characters")
        except Exception as error:
            raise self.explain(error) from None
        return pieces

    def explain(self, error: Exception) -> DeliveryError:
        lines = [
            self.code.get_corresponding_lineno(line)
            for frame, line in walk_tb(error.__traceback__)
            if frame.f_globals.get("__jinja_template__") is self.code
        ]
        reason = Reason.TEMPLATE_ERROR
        if isinstance(error, MissingVariableError):
            reason = Reason.MISSING_VARIABLE
            message = f"{self._name_of(error)} is used, but was neither given nor declared optional"
        elif isinstance(error, TemplateFaultError):
            message = str(error)
        else:
            message = f"{_KINDS.get(type(error), 'a value cannot be used this way')} ({type(error).__name__})"
        return failure(reason, TemplateProblem(self.name, message, lines[-1] if lines else None))

    def _name_of(self, error: MissingVariableError) -> str:
        if error.name:
            return error.name
        is_literal = error.key and (f'"{error.key}"' in self.source or f"'{error.key}'" in self.source)
        return f"the attribute {error.key}" if is_literal else "an attribute"


def failure(reason: Reason, problem: TemplateProblem) -> DeliveryError:
    return DeliveryError(reason, " ".join(f"Template {problem}".split())[:500].rstrip(".") + ".")


def compile_part(name: str, source: str) -> Part | list[TemplateProblem]:
    if len(source) > MAX_TEMPLATE_CHARACTERS:
        return [TemplateProblem(name, f"longer than the limit of {MAX_TEMPLATE_CHARACTERS:,} characters: shorten it")]
    source = source.removeprefix("\ufeff")
    environment = sandbox.HTML if name == "html" else sandbox.PLAIN
    problems = [TemplateProblem(name, message, line) for line, message in foreign_syntax(source)]
    try:
        tokens = (token for token in environment.lex(source) if token[1] != "whitespace")
        if next(islice(tokens, MAX_TEMPLATE_TOKENS, None), None):
            message = f"more than the limit of {MAX_TEMPLATE_TOKENS:,} Jinja2 words and signs: use a loop for repeats"
            return [TemplateProblem(name, message)]
        tree = environment.parse(source)
        rewriter = Rewriter(tree)
        rewriter.visit(tree)
        problems += [TemplateProblem(name, message, line) for line, message in sorted(rewriter.faults)]
        if not problems:
            code = environment.from_string(tree.set_environment(environment))  # type: ignore[arg-type]
            return Part(name, source, code, rewriter.uses_all_variables)
    except jinja2.TemplateSyntaxError as error:
        fix = _SYNTAX_FIXES.get(
            error.message or "", "correct it, or put text that is not Jinja2 in {% raw %}…{% endraw %}"
        )
        message = f"syntax error: {(error.message or '').rstrip('.')}: {fix}"
        # After foreign syntax, the parser's complaint is about the same thing and less helpful.
        return problems or [TemplateProblem(name, message, error.lineno)]
    except Exception as error:
        # Python's own compiler has limits, such as twenty nested loops.
        message = f"cannot be compiled ({type(error).__name__}): nest less deeply, and give each argument only once"
        problems.append(TemplateProblem(name, message))
    return problems
