# shellcheck shell=bash
at_each_level clang with_clang
