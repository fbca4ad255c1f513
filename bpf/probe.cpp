#include "bpf/probe.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <probe.skel.h>

#include "core/system/fd.h"
#include "core/system/files.h"

namespace velocity::bpf {
namespace {

constexpr std::uint32_t kOnlyKey = 0;
constexpr const char* kKernelTypes = "/sys/kernel/btf/vmlinux";

template <class Key, class Value>
void put(const bpf_map* map, const Key& key, const Value& value, std::uint64_t flags = BPF_ANY) {
  bpf_map__update_elem(map, &key, sizeof key, &value, sizeof value, flags);
}

template <class Key, class Value>
bool get(const bpf_map* map, const Key& key, Value& value) {
  return bpf_map__lookup_elem(map, &key, sizeof key, &value, sizeof value, 0) == 0;
}

template <class Key>
void erase(const bpf_map* map, const Key& key) {
  bpf_map__delete_elem(map, &key, sizeof key, 0);
}

tl::unexpected<Error> explain_failed_load() {
  if (errno == EPERM) return fail(Error{"it needs root, or CAP_BPF and CAP_PERFMON", EPERM});
  if (::access(kKernelTypes, R_OK) != 0) {
    return fail("it needs {} (CONFIG_DEBUG_INFO_BTF)", kKernelTypes);
  }
  return fail_errno("the kernel refused it");
}

}  // namespace

Result<std::unique_ptr<Probe>> Probe::load() {
  libbpf_set_print(nullptr);
  // Without a path, libbpf seeks a type that this kernel lacks in its modules too, and listing
  // those needs CAP_SYS_ADMIN.
  const bpf_object_open_opts options{.sz = sizeof options, .btf_custom_path = kKernelTypes};
  velocity_probe* skeleton = velocity_probe::open(&options);
  if (skeleton == nullptr) return explain_failed_load();
  auto probe = std::make_unique<Probe>(skeleton);
  if (velocity_probe::load(skeleton) != 0) return explain_failed_load();
  put(skeleton->maps.velocity_pagekb, kOnlyKey, static_cast<std::uint32_t>(::getpagesize() / kKiB));
  if (velocity_probe::attach(skeleton) != 0) return explain_failed_load();
  return probe;
}

Probe::~Probe() { velocity_probe::destroy(skeleton_); }

void Probe::add_listener(const ProbeListener& listener) {
  put(skeleton_->maps.velocity_ports, listener, std::uint8_t{1});
}

void Probe::remove_listener(const ProbeListener& listener) {
  erase(skeleton_->maps.velocity_ports, listener);
}

// In batches, because a walk by keys starts again whenever its key has been deleted.
Result<WaitingSockets> Probe::waiting_sockets() const {
  constexpr std::uint32_t kBatch = 1024;
  const bpf_map* map = skeleton_->maps.velocity_waits;
  std::array<std::uint64_t, kBatch> cookies;
  std::array<ProbeSocket, kBatch> entries;
  WaitingSockets sockets;
  std::uint32_t place = 0;
  for (std::uint32_t* from = nullptr;; from = &place) {
    std::uint32_t count = kBatch;
    const int outcome = bpf_map_lookup_batch(bpf_map__fd(map), from, &place, cookies.data(),
                                             entries.data(), &count, nullptr);
    if (outcome != 0 && outcome != -ENOENT) return fail_errno("cannot read the probe's sockets");
    for (std::uint32_t i = 0; i < count; ++i) sockets.emplace(cookies[i], entries[i]);
    if (sockets.size() >= bpf_map__max_entries(map)) return fail("the map of sockets is full");
    if (outcome == -ENOENT) return sockets;
  }
}

ProbeTotals Probe::totals() const {
  ProbeTotals totals{};
  get(skeleton_->maps.velocity_totals, kOnlyKey, totals);
  return totals;
}

void Probe::add_socket(std::uint64_t cookie, const ProbeSocket& socket) {
  put(skeleton_->maps.velocity_waits, cookie, socket, BPF_NOEXIST);
}

void Probe::remove_socket(std::uint64_t cookie) { erase(skeleton_->maps.velocity_waits, cookie); }

void Probe::add_worker(pid_t pid) { put(skeleton_->maps.velocity_memory, pid, ProbeMemory{}); }

void Probe::remove_worker(pid_t pid) { erase(skeleton_->maps.velocity_memory, pid); }

std::vector<ProbeMovement> Probe::read_counters() {
  const Fd pass{bpf_iter_create(bpf_link__fd(skeleton_->links.velocity_tasks))};
  const std::string bytes = read_all(pass.borrow()).value_or("");
  std::vector<ProbeMovement> movements(bytes.size() / sizeof(ProbeMovement));
  bytes.copy(reinterpret_cast<char*>(movements.data()), std::span{movements}.size_bytes());
  return movements;
}

// The iterator runs only within read_counters(), so nothing writes the entry meanwhile.
void Probe::record_pss(pid_t pid, std::uint64_t pss_kb, std::uint64_t private_kb, Time read_at) {
  ProbeMemory memory{};
  if (!get(skeleton_->maps.velocity_memory, pid, memory)) return;
  memory.pss_kb = pss_kb;
  memory.private_kb = private_kb;
  memory.pss_read_at_ns = read_at.time_since_epoch().count();
  memory.pss_age_ms = 0;
  put(skeleton_->maps.velocity_memory, pid, memory, BPF_EXIST);
}

}  // namespace velocity::bpf
