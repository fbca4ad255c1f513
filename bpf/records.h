// What the probe's maps hold, for both C and C++. bpftool prints these names.
#pragma once

#include <linux/types.h>

// An address that the server listens on.
struct ProbeListener {
  __u32 network_namespace;
  __u32 port;
  __u32 address[4];  // IPv4 as ::ffff:a.b.c.d, and zeros for any.
};

// A socket in CLOSE-WAIT.
struct ProbeSocket {
  __u64 since_ns;  // On CLOCK_MONOTONIC.
  __u32 port;
  __u32 peer_port;
};

struct ProbeTotals {
  __u64 entered;
  __u64 left;
  __u64 waited_ns;  // By those that have left.
};

struct ProbeMemory {
  // The kernel's counters, which count a shared page in full.
  __u64 anonymous_kb;
  __u64 file_kb;
  __u64 shared_kb;
  __u64 page_tables_kb;
  // From smaps_rollup, by the supervisor. They count once pss_read_at_ns is set.
  __u64 pss_kb;
  __u64 private_kb;
  __u64 pss_read_at_ns;
  __u64 pss_age_ms;
};

// What the iterator reports of a worker whose counters have changed.
struct ProbeMovement {
  __u32 pid;
  __u32 moved_kb;
};
