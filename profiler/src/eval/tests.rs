//! The forms that compilers have chosen. Bytes come from the build that each test names.

use proptest::{prelude::*, test_runner::RngSeed};

use super::{Slot, TlsModel, decode, listing, snippet::Snippet};
use crate::Arch;

fn x86_64(address: u64, code: &[u8], slots: &[(u64, Slot)]) -> Vec<String> {
    Snippet {
        arch: Arch::X86_64,
        address,
        code,
        slots,
    }
    .paths()
    .concat()
}

fn aarch64(address: u64, words: &[u32], slots: &[(u64, Slot)]) -> Vec<String> {
    Snippet {
        arch: Arch::Aarch64,
        address,
        code: &bytes(words),
        slots,
    }
    .paths()
    .concat()
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

#[track_caller]
fn says(told: &[String], expected: &str) {
    assert!(
        told.iter().any(|line| line == expected),
        "`{expected}` is not among {told:#?}"
    );
}

#[test]
fn shows_the_registers_where_the_bytes_run_out() {
    // mov rbx, [rdi+0x10]; lea r12, [rbx+8]; and half of another instruction
    let code = [0x48, 0x8b, 0x5f, 0x10, 0x4c, 0x8d, 0x63, 0x08, 0x48, 0x8b];
    assert_eq!(
        x86_64(0, &code, &[]),
        [
            "runs out with rbx = load64(arg0 + 0x10)",
            "runs out with r12 = load64(arg0 + 0x10) + 0x8"
        ]
    );
    // ldr x19, [x0, #16]
    assert_eq!(
        aarch64(0, &[0xf940_0813], &[]),
        ["runs out with x19 = load64(arg0 + 0x10)"]
    );
}

/// An object file's calls all lead to the next instruction until they are relocated.
#[test]
fn shows_a_call_whose_target_lies_inside_the_bytes_but_no_such_jump() {
    // mov edi, [rdi+0x10]; call 8; ret
    let call = [0x8b, 0x7f, 0x10, 0xe8, 0, 0, 0, 0, 0xc3];
    says(&x86_64(0, &call, &[]), "calls 0x8 with load32(arg0 + 0x10)");
    // jmp 2; xor eax, eax; ret
    assert_eq!(
        x86_64(0, &[0xeb, 0, 0x31, 0xc0, 0xc3], &[]),
        ["returns 0x0"]
    );
}

/// conda-forge's CPython 3.11.14, built with `-fno-plt`.
#[test]
fn names_an_import_that_is_reached_through_the_got() {
    #[rustfmt::skip]
    let code = [
        0x48, 0x83, 0x3d, 0x60, 0xfc, 0x2e, 0x00, 0x00, // cmp qword [rip+0x2efc60], 0
        0x74, 0x0c,                                     // je +12
        0x8b, 0x3d, 0x64, 0xfc, 0x2e, 0x00,             // mov edi, [rip+0x2efc64]
        0xff, 0x25, 0xc2, 0x69, 0x1e, 0x00,             // jmp [rip+0x1e69c2]
        0x31, 0xc0,                                     // xor eax, eax
        0xc3,                                           // ret
    ];
    let told = x86_64(
        0x263100,
        &code,
        &[(0x449ad8, Slot::Import("pthread_getspecific".into()))],
    );
    says(&told, "calls pthread_getspecific with load32(0x552d74)");
    says(&told, "returns 0x0");
}

/// Debian 13's libpython3.13.
#[test]
fn keeps_a_base_from_the_got_in_a_preserved_register_across_a_call() {
    #[rustfmt::skip]
    let code = [
        0xf3, 0x0f, 0x1e, 0xfa,                   // endbr64
        0x48, 0x8b, 0x05, 0xd5, 0xf2, 0x3d, 0x00, // mov rax, [rip+0x3df2d5]
        0x53,                                     // push rbx
        0x48, 0x8d, 0x98, 0x70, 0x08, 0x00, 0x00, // lea rbx, [rax+0x870]
        0x48, 0x89, 0xdf,                         // mov rdi, rbx
        0xe8, 0x35, 0x29, 0x01, 0x00,             // call PyThread_tss_is_created
        0x85, 0xc0,                               // test eax, eax
        0x74, 0x11,                               // je +17
        0x48, 0x89, 0xdf,                         // mov rdi, rbx
        0x5b,                                     // pop rbx
        0xe9, 0xb8, 0x27, 0x01, 0x00,             // jmp PyThread_tss_get
    ];
    says(
        &x86_64(0x2ba9f0, &code, &[(0x699cd0, Slot::Word(0x700000))]),
        "calls 0x2cd1d0 with 0x700870",
    );
}

/// Written for this test.
#[test]
fn follows_a_32_bit_lea_an_add_a_spill_and_a_local_call() {
    #[rustfmt::skip]
    let code = [
        0xb8, 0x00, 0x00, 0x90, 0x00,             // mov eax, 0x900000
        0x8d, 0xb8, 0x00, 0x06, 0x00, 0x00,       // lea edi, [rax+0x600]
        0x48, 0x81, 0xc7, 0x08, 0x00, 0x00, 0x00, // add rdi, 8
        0x57,                                     // push rdi
        0xe8, 0x02, 0x00, 0x00, 0x00,             // call +2
        0x5f,                                     // pop rdi
        0xc3,                                     // ret
        0x48, 0x8b, 0x44, 0x24, 0x08,             // mov rax, [rsp+8]
        0x8b, 0x40, 0x04,                         // mov eax, [rax+4]
        0xc3,                                     // ret
    ];
    says(&x86_64(0, &code, &[]), "returns load32(0x90060c)");
}

/// Debian 13's libpython3.13, and a `ret`.
#[test]
fn knows_what_tls_get_addr_returns() {
    #[rustfmt::skip]
    let code = [
        0x48, 0x8d, 0x3d, 0xe1, 0x08, 0x3e, 0x00, // lea rdi, [rip+0x3e08e1]
        0xe8, 0x08, 0x00, 0x00, 0x00,             // call __tls_get_addr@plt, moved below
        0x48, 0x8b, 0x80, 0x08, 0x00, 0x00, 0x00, // mov rax, [rax+8]
        0xc3,                                     // ret
        0xff, 0x25, 0x9e, 0x00, 0x00, 0x00,       // jmp [rip+0x9e]
    ];
    let slots = [
        (
            0x699830,
            Slot::Tls {
                model: TlsModel::Dtv,
                offset: 0,
            },
        ),
        (0x2b9000, Slot::Import("__tls_get_addr".into())),
    ];
    says(
        &x86_64(0x2b8f48, &code, &slots),
        "returns load64(tp + tls_block(0x699830) + 0x8)",
    );
}

/// Debian 13's musl.
#[test]
fn reads_the_x86_64_thread_pointer_through_itself() {
    #[rustfmt::skip]
    let code = [
        0x64, 0x48, 0x8b, 0x04, 0x25, 0, 0, 0, 0, // mov rax, fs:[0]
        0x48, 0x8b, 0x80, 0x80, 0x00, 0x00, 0x00, // mov rax, [rax+0x80]
        0x89, 0xff,                               // mov edi, edi
        0x48, 0x8b, 0x04, 0xf8,                   // mov rax, [rax+rdi*8]
        0xc3,                                     // ret
    ];
    says(
        &x86_64(0, &code, &[]),
        "returns load64(8*arg0 + load64(tp + 0x80))",
    );
}

/// Debian 12's python3.11.
const KEY_BY_PAGE: [u32; 6] = [
    0xb0002e20, // adrp x0, 0xa36000
    0x91002000, // add x0, x0, #8
    0xf9412c01, // ldr x1, [x0, #600]
    0xb4000061, // cbz x1, +12
    0xb9426400, // ldr w0, [x0, #612]
    0x17feba0e, // b pthread_getspecific@plt
];

#[test]
fn builds_an_address_from_a_page() {
    says(
        &aarch64(0x471314, &KEY_BY_PAGE, &[]),
        "calls 0x41fb60 with load32(0xa3626c), load64(0xa36260)",
    );
}

#[test]
fn a_layout_hides_a_relink_and_shows_a_moved_field() {
    let layout = |address: u64, words: &[u32]| {
        let snippet = Snippet {
            arch: Arch::Aarch64,
            address,
            code: &bytes(words),
            slots: &[],
        };
        listing::layout(&snippet, address..address + 24, &[])
    };
    let (mut relinked, mut moved) = (KEY_BY_PAGE, KEY_BY_PAGE);
    (relinked[0], relinked[1], relinked[5]) = (0xb0002e40, 0x91004000, 0x17feba00);
    moved[4] = 0xb9426800;
    assert_eq!(layout(0x471314, &KEY_BY_PAGE), layout(0x500000, &relinked));
    assert_ne!(layout(0x471314, &KEY_BY_PAGE), layout(0x471314, &moved));
}

/// Debian 13's libpython3.13.
#[test]
fn a_tls_descriptor_preserves_the_other_registers() {
    let code = [
        0xd503245f, // bti c
        0xd53bd041, // mrs x1, tpidr_el0
        0xd503233f, // paciasp
        0xa9bf7bfd, // stp x29, x30, [sp, #-16]!
        0x910003fd, // mov x29, sp
        0xb0001fe0, // adrp x0, 0x6a1000
        0xf9405802, // ldr x2, [x0, #176]
        0x9102c000, // add x0, x0, #0xb0
        0xd63f0040, // blr x2
        0xf8606820, // ldr x0, [x1, x0]
        0xb4000080, // cbz x0, +16
        0xa8c17bfd, // ldp x29, x30, [sp], #16
        0xd50323bf, // autiasp
        0xd65f03c0, // ret
    ];
    let slots = [(
        0x6a10b0,
        Slot::Tls {
            model: TlsModel::Descriptor,
            offset: 8,
        },
    )];
    says(
        &aarch64(0x2a4cf0, &code, &slots),
        "returns load64(tp + tls_block(0x6a10b0) + 0x8)",
    );
}

/// The fast path of `pthread_getspecific` in glibc 2.41 and in 2.43, and a `ret`.
#[test]
fn two_forms_of_one_array_access_come_out_the_same() {
    let older = [
        0x2a0003e1, // mov w1, w0
        0x9280c1e0, // mov x0, #-1552
        0xd53bd042, // mrs x2, tpidr_el0
        0x8b215000, // add x0, x0, w1, uxtw #4
        0x8b000042, // add x2, x2, x0
        0xf9400440, // ldr x0, [x2, #8]
        0xd65f03c0, // ret
    ];
    let newer = [
        0xd37c7c01, // ubfiz x1, x0, #4, #32
        0xd53bd042, // mrs x2, tpidr_el0
        0xd1184021, // sub x1, x1, #0x610
        0x8b010042, // add x2, x2, x1
        0xf9400440, // ldr x0, [x2, #8]
        0xd65f03c0, // ret
    ];
    for code in [&older[..], &newer] {
        assert_eq!(
            aarch64(0, code, &[]),
            ["returns load64(16*arg0 + tp - 0x608)"]
        );
    }
}

#[test]
fn an_unmodelled_instruction_makes_its_result_unknown() {
    // popcnt rax, rdi; ret
    assert_eq!(
        x86_64(0, &[0xf3, 0x48, 0x0f, 0xb8, 0xc7, 0xc3], &[]),
        ["returns unknown"]
    );
    // clz x0, x0; ret
    assert_eq!(
        aarch64(0, &[0xdac01000, 0xd65f03c0], &[]),
        ["returns unknown"]
    );
}

#[test]
fn loops_and_endless_recursion_end() {
    // jmp to itself; call itself; rax = *rax + *(rax + 8) for ever
    let chase = [
        0x48, 0x8b, 0x08, 0x48, 0x03, 0x48, 0x08, 0x48, 0x89, 0xc8, 0xeb, 0xf4,
    ];
    for code in [&[0xeb, 0xfe][..], &chase] {
        assert_eq!(x86_64(0, code, &[]), [""; 0]);
    }
    // Calls are followed four deep, so the fifth is the last.
    let recursion = x86_64(0, &[0xe8, 0xfb, 0xff, 0xff, 0xff], &[]);
    let calls = recursion.iter().filter(|line| line.starts_with("calls"));
    assert_eq!(calls.count(), 5);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        cases: 2000,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn random_code_gives_a_bounded_answer(
        code in prop::collection::vec(any::<u8>(), 0..96),
        address: u64,
    ) {
        for arch in Arch::ALL {
            let decoding = decode(arch, &code, address);
            prop_assert!(decoding.instructions.len() <= code.len() && decoding.paths.len() <= 16);
        }
    }
}
