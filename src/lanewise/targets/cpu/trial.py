"""A program that compiles the LLVM text on its standard input, and fails if LLVM does. It does not import lanewise."""

import sys

import llvmlite.binding as llvm


def main(triple: str, processor: str, features: str) -> None:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    llvm.initialize_native_asmparser()
    target = llvm.Target.from_triple(triple).create_target_machine(processor, features, reloc="pic", codemodel="small")
    try:
        module = llvm.parse_assembly(f'target triple = "{triple}"\n{sys.stdin.read()}')
        module.verify()
    except RuntimeError as error:
        sys.exit(str(error))
    target.emit_object(module)


if __name__ == "__main__":
    main(*sys.argv[1:])
