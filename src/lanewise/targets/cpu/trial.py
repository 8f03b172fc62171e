"""A program that compiles the LLVM text on its standard input, and fails if LLVM does. It does not import lanewise."""

import sys

import llvmlite.binding as llvm


def main(processor: str, features: str) -> None:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    llvm.initialize_native_asmparser()
    module = llvm.parse_assembly(sys.stdin.read())
    target = llvm.Target.from_triple(module.triple)
    target.create_target_machine(processor, features, reloc="pic", codemodel="small").emit_object(module)


if __name__ == "__main__":
    main(*sys.argv[1:])
