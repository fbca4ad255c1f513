// Follows the server's sockets through CLOSE-WAIT, and reads its workers' memory counters.

#include <linux/bpf.h>
// These need the types above.
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "records.h"

// The kernel keeps the helpers that read its memory to programs under a compatible licence.
char LICENSE[] SEC("license") = "Dual BSD/GPL";

// The fields in use of the kernel's types. libbpf finds their offsets as it loads the program.
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
  unsigned int inum;
};

struct net {
  struct ns_common ns;
};

typedef struct {
  struct net* net;
} possible_net_t;

struct in6_addr {
  union {
    __be32 u6_addr32[4];
  } in6_u;
};

struct sock_common {
  __be32 skc_rcv_saddr;
  __be16 skc_dport;
  unsigned short skc_family;
  possible_net_t skc_net;
  struct in6_addr skc_v6_rcv_saddr;
};

struct sock {
  struct sock_common __sk_common;
  __u16 sk_protocol;
};

struct inet_sock {
  __be16 inet_sport;
};

typedef struct {
  __s64 counter;
} atomic64_t;

struct percpu_counter {
  __s64 count;
};

struct mm_struct {
  atomic64_t pgtables_bytes;
  struct percpu_counter rss_stat[4];
};

struct mm_rss_stat {
  atomic64_t count[4];
};

struct mm_struct___before_6_2 {
  struct mm_rss_stat rss_stat;
};

struct upid {
  int nr;
};

struct pid {
  unsigned int level;
  struct upid numbers[1];
};

struct task_struct {
  struct mm_struct* mm;
  struct pid* thread_pid;
};

struct bpf_iter_meta {
  struct seq_file* seq;
};

struct bpf_iter__task {
  struct bpf_iter_meta* meta;
  struct task_struct* task;
};

#pragma clang attribute pop

enum { kInet = 2, kTcp = 6 };
enum { kFilePages = 0, kAnonymousPages = 1, kSharedPages = 3 };

struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 256);
  __type(key, struct ProbeListener);
  __type(value, __u8);
} velocity_ports SEC(".maps");

// By the socket's cookie, which `ss -e` shows as sk.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __uint(max_entries, 16384);
  __type(key, __u64);
  __type(value, struct ProbeSocket);
} velocity_waits SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct ProbeTotals);
} velocity_totals SEC(".maps");

// By pid. Only the supervisor adds and removes workers.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __uint(max_entries, 32768);
  __type(key, __u32);
  __type(value, struct ProbeMemory);
} velocity_memory SEC(".maps");

static __always_inline int is_ours(struct sock* socket, __u32 port) {
  struct sock_common* common = &socket->__sk_common;
  struct ProbeListener listener = {.network_namespace = common->skc_net.net->ns.inum, .port = port};
  if (bpf_map_lookup_elem(&velocity_ports, &listener)) return 1;
  if (common->skc_family == kInet) {
    listener.address[2] = bpf_htonl(0xffff);
    listener.address[3] = common->skc_rcv_saddr;
  } else if (bpf_core_field_exists(common->skc_v6_rcv_saddr)) {
    bpf_core_read(listener.address, sizeof listener.address, &common->skc_v6_rcv_saddr);
  }
  return bpf_map_lookup_elem(&velocity_ports, &listener) != 0;
}

SEC("tp_btf/inet_sock_set_state")
int velocity_states(__u64* arguments) {
  struct sock* socket = (struct sock*)arguments[0];
  const int was_waiting = (int)arguments[1] == BPF_TCP_CLOSE_WAIT;
  const int is_waiting = (int)arguments[2] == BPF_TCP_CLOSE_WAIT;
  if (was_waiting == is_waiting || socket->sk_protocol != kTcp) return 0;

  // Not skc_num, which a reset has cleared by now.
  const __u32 port = bpf_ntohs(BPF_CORE_READ((struct inet_sock*)socket, inet_sport));
  const __u32 only = 0;
  struct ProbeTotals* totals = bpf_map_lookup_elem(&velocity_totals, &only);
  if (!totals || !is_ours(socket, port)) return 0;

  const __u64 cookie = bpf_get_socket_cookie(socket);
  const __u64 now = bpf_ktime_get_ns();
  if (is_waiting) {
    const struct ProbeSocket entry = {now, port, bpf_ntohs(socket->__sk_common.skc_dport)};
    bpf_map_update_elem(&velocity_waits, &cookie, &entry, BPF_ANY);
    __sync_fetch_and_add(&totals->entered, 1);
    return 0;
  }
  const struct ProbeSocket* entry = bpf_map_lookup_elem(&velocity_waits, &cookie);
  if (entry) __sync_fetch_and_add(&totals->waited_ns, now - entry->since_ns);
  bpf_map_delete_elem(&velocity_waits, &cookie);
  __sync_fetch_and_add(&totals->left, 1);
  return 0;
}

// As the supervisor, who runs the iterator, knows it: in a container that is not task->pid.
static __always_inline __u32 visible_pid(struct task_struct* task) {
  const __u64 level = bpf_get_current_task_btf()->thread_pid->level;
  const char* numbers = (const char*)&BPF_CORE_READ(task, thread_pid)->numbers;
  const struct upid* number = (const void*)(numbers + level * bpf_core_type_size(struct upid));
  return BPF_CORE_READ(number, nr);
}

#define PAGES(mm, kind)                                                                  \
  (bpf_core_type_exists(struct mm_rss_stat)                                              \
       ? BPF_CORE_READ((struct mm_struct___before_6_2*)mm, rss_stat.count[kind].counter) \
       : BPF_CORE_READ(mm, rss_stat[kind].count))

// A global would need a map that stays mapped in every instance that the supervisor forks.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, __u32);
} velocity_pagekb SEC(".maps");

// Returns how far it moved. A counter can dip below zero while CPUs hold parts of it.
static __always_inline __u64 store(__u64* kept, __s64 kb) {
  const __u64 before = *kept;
  const __u64 after = kb > 0 ? kb : 0;
  *kept = after;
  return after > before ? after - before : before - after;
}

SEC("iter/task")
int velocity_tasks(struct bpf_iter__task* context) {
  struct task_struct* task = context->task;
  if (!task) return 0;
  const __u32 pid = visible_pid(task);
  const __u32 only = 0;
  struct ProbeMemory* memory = bpf_map_lookup_elem(&velocity_memory, &pid);
  const __u32* page_kb = bpf_map_lookup_elem(&velocity_pagekb, &only);
  struct mm_struct* mm = task->mm;
  if (!memory || !page_kb || !mm) return 0;

  // A full buffer makes the kernel show the task again, so the map changes only after the write.
  struct ProbeMemory now = *memory;
  const struct ProbeMovement movement = {
      pid, store(&now.anonymous_kb, PAGES(mm, kAnonymousPages) * *page_kb) +
               store(&now.file_kb, PAGES(mm, kFilePages) * *page_kb) +
               store(&now.shared_kb, PAGES(mm, kSharedPages) * *page_kb)};
  if (movement.moved_kb != 0 && bpf_seq_write(context->meta->seq, &movement, sizeof movement)) {
    return 0;
  }
  now.page_tables_kb = (__u64)BPF_CORE_READ(mm, pgtables_bytes.counter) / 1024;
  if (now.pss_read_at_ns != 0) now.pss_age_ms = (bpf_ktime_get_ns() - now.pss_read_at_ns) / 1000000;
  *memory = now;
  return 0;
}
