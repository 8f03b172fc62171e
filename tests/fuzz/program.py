"""A generated program, still as a tree. It becomes a case that holds only what the kernel uses."""

import ast
from dataclasses import dataclass

from tests.fuzz.case import Case, Tensor
from tests.fuzz.code import Block, Code, Type, names_in
from tests.fuzz.memory import FIELDS
from tests.fuzz.sharing import unused

SCALAR_PARAMETERS = {"n0": "lw.i32", "n1": "lw.i32", "n2": "lw.i32", "p": "lw.i32", "q": "lw.f32"}


def annotation(tensor):
    if tensor.storage in FIELDS:
        return "lw.template()"
    element = "" if tensor.is_struct else f"dtype={unused(tensor, *tensor.members).type}, "
    return f"lw.types.ndarray({element}ndim={len(tensor.shape)})"


@dataclass(frozen=True)
class Program:
    funcs: Block  # each comes before its callers
    body: Code
    result: Type | None
    tensors: tuple[Tensor, ...]
    launches: tuple[dict, ...]
    targets: tuple[dict, ...]
    large: bool

    def case(self):
        definitions, used = [], names_in(self.body)
        for func in reversed(self.funcs.parts):
            if func.parts[0] in used:
                definitions.insert(0, str(func))
                used |= names_in(func)
        parameters = {tensor.name: annotation(tensor) for tensor in self.tensors if not tensor.captured}
        signature = ", ".join(
            f"{name}: {text}" for name, text in (parameters | SCALAR_PARAMETERS).items() if name in used
        )
        returns = f" -> {self.result}" if self.result else ""
        definitions.append(f"@lw.kernel\ndef kernel({signature}){returns}:\n{self.body}")
        used |= {tensor.overlaps for tensor in self.tensors if tensor.name in used}
        launches = [{name: value for name, value in launch.items() if name in used} for launch in self.launches]
        return Case(
            ast.unparse(ast.parse("\n".join(definitions))) + "\n",  # drops the redundant parentheses
            tuple(tensor for tensor in self.tensors if tensor.name in used),
            tuple(launch for position, launch in enumerate(launches) if launch not in launches[:position]),
            self.targets,
            self.large,
        )
