package io.jfabric.benchmarks.instructions;

/** Whose an instruction is. */
enum Part {
  LIBRARY("the library and libc"),
  CPP("jfabric's C++, with JavaCPP's wrappers"),
  JNI_STUBS("the JVM's JNI stubs"),
  /** With whatever the JVM runs for it, such as reading the clock. */
  JAVA("Java");

  final String label;

  Part(String label) {
    this.label = label;
  }

  /** The part of an instruction that follows one of this part. */
  Part next(Code.Kind kind) {
    return switch (kind) {
      case COMPILED, INTERPRETER -> JAVA;
      case JNI_STUB -> JNI_STUBS;
      case JNI_LIBRARY -> CPP;
      case JVM -> this;
      case OTHER_LIBRARY -> this == JAVA ? JAVA : LIBRARY;
    };
  }
}
