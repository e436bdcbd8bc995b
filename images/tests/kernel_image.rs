//! Unpacking each wrapper that a kernel comes in.

use std::io::{self, Read};

use stackproof_images::unpack_kernel;

const ELF: &[u8] = b"\x7fELF kernel";

fn gzip(bytes: &[u8]) -> io::Result<Vec<u8>> {
    all(flate2::read::GzEncoder::new(
        bytes,
        flate2::Compression::fast(),
    ))
}

fn all(mut reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).map(|_| bytes)
}

/// Linux's build appends the unpacked size to every payload but gzip.
fn with_size(stream: &[u8]) -> Vec<u8> {
    [stream, &[11, 0, 0, 0]].concat()
}

fn bzimage(payload: &[u8]) -> Vec<u8> {
    let mut image = vec![0; 3 * 512 + 0x20];
    image[0x1f1] = 2; // setup_sects
    image[0x202..0x206].copy_from_slice(b"HdrS");
    image[0x248] = 0x20; // payload_offset
    image[0x24c..0x250].copy_from_slice(&(payload.len() as u32).to_le_bytes());
    [&image, payload, b"the decompressor"].concat()
}

fn arm64_image() -> Vec<u8> {
    [&b"MZ"[..], &[0; 0x36], b"ARM\x64 kernel"].concat()
}

#[test]
fn unpacks_a_bzimage_in_each_compression() {
    // Two blocks, each a length, a token that counts literals, and the literals.
    let lz4 = b"\x02\x21\x4c\x18\x05\0\0\0\x40\x7fELF\x08\0\0\0\x70 kernel";
    let payloads = [
        gzip(ELF).unwrap(),
        with_size(lz4),
        with_size(&zstd::encode_all(ELF, 1).unwrap()),
        with_size(&all(liblzma::read::XzEncoder::new(ELF, 0)).unwrap()),
    ];
    for payload in payloads {
        assert_eq!(unpack_kernel(&bzimage(&payload)).unwrap(), ELF);
    }
}

#[test]
fn unpacks_an_arm64_image_from_gzip_and_from_zboot() {
    let image = arm64_image();
    assert_eq!(unpack_kernel(&gzip(&image).unwrap()).unwrap(), image);
    let payload = zstd::encode_all(&image[..], 1).unwrap();
    let length = (payload.len() as u32).to_le_bytes();
    let zboot = [
        &b"MZ\0\0zimg\x40\0\0\0"[..],
        &length,
        &[0; 0x30],
        &payload,
        b"signature",
    ]
    .concat();
    assert_eq!(unpack_kernel(&zboot).unwrap(), image);
}

#[test]
fn leaves_a_plain_kernel_alone() {
    assert_eq!(unpack_kernel(ELF).unwrap(), ELF);
    assert_eq!(unpack_kernel(&arm64_image()).unwrap(), arm64_image());
}

#[test]
fn refuses_a_bzimage_cut_anywhere_before_its_payload_ends() {
    let image = bzimage(&gzip(ELF).unwrap());
    for length in 0..image.len() - b"the decompressor".len() {
        assert!(unpack_kernel(&image[..length]).is_err(), "{length}");
    }
}

#[test]
fn says_why_a_file_is_no_kernel() {
    let nested = (0..5)
        .try_fold(ELF.to_vec(), |bytes, _| gzip(&bytes))
        .unwrap();
    let cases = [
        (b"#!/bin/sh\n".to_vec(), "it is no ELF file"),
        (bzimage(b"BZh91AY&SY"), "its compression is not"),
        (
            bzimage(&with_size(b"\x02\x21\x4c\x18\xff\xff\xff\xff")),
            "it does not decompress",
        ),
        (nested, "over and over"),
    ];
    for (bytes, reason) in cases {
        let message = unpack_kernel(&bytes).unwrap_err().to_string();
        assert!(message.contains(reason), "{message}");
    }
}
