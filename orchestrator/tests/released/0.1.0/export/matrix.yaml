version: 1
defaults: { arch: [x86_64], backends: [static] }
distros:
  images:
    builds:
      tiny: { runtime: cpython, image: "registry.example/tiny:1", command: tiny }
  archive:
    debian: own
    mirror: http://127.0.0.1:1/
    keyring: keys.gpg
    builds:
      tiny: { runtime: cpython, packages: [tiny], command: tiny }
