//! Which of V8's constants a profiler needs. The others describe objects that only a debugger prints.

/// The constants of frames, of tagged values and of strings, by how their names start.
const GROUPS: [&str; 17] = [
    "CodeKind",
    "ConsStringTag",
    "DeoptimizationData",
    "ExternalStringTag",
    "FirstNonstringType",
    "HeapObjectTag",
    "OneByteStringTag",
    "SeqStringTag",
    "Smi",
    "SourcePosition",
    "StringEncodingMask",
    "StringRepresentationMask",
    "ThinStringTag",
    "TwoByteStringTag",
    "frametype_",
    "off_fp_",
    "scopeinfo_",
];

/// The classes whose fields and whose type numbers are needed.
const CLASSES: [&str; 25] = [
    "BaselineData",
    "ByteArray",
    "BytecodeArray",
    "Code",
    "CodeWrapper",
    "ConsString",
    "FixedArray",
    "FixedArrayBase",
    "HeapObject",
    "JSFunction",
    "Map",
    "ProtectedFixedArray",
    "ScopeInfo",
    "Script",
    "SeqOneByteString",
    "SeqTwoByteString",
    "SharedFunctionInfo",
    "SharedFunctionInfoWrapper",
    "SlicedString",
    "String",
    "ThinString",
    "TrustedByteArray",
    "TrustedFixedArray",
    "TrustedWeakFixedArray",
    "WeakFixedArray",
];

/// A field is `class_CLASS__FIELD__TYPE`, and a type number `type_CLASS__CONSTANT`.
pub(super) fn is_read_by_profilers(name: &str) -> bool {
    let of_class = name.strip_prefix("class_").or(name.strip_prefix("type_"));
    match of_class.and_then(|rest| rest.split_once("__")) {
        Some((class, _)) => CLASSES.contains(&class),
        None => GROUPS.iter().any(|start| name.starts_with(start)),
    }
}
