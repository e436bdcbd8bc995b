<?php
// Runs the workload that it is given so that it can be traced.

require __DIR__ . '/tracer.php';

Stackproof\Tracer::install();
require $argv[1];
