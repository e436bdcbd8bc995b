# shellcheck shell=bash
at_each_level gcc with_gcc
