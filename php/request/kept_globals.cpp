#include "php/request/kept_globals.h"

#include <atomic>

#include "core/base/text.h"
#include "php/request/request_log.h"
#include "php/zend/value_serializer.h"

namespace velocity {
namespace {

constexpr std::size_t kKeptBytesMax = 16 * kMiB;
// A copy that shrinks by more than this returns its pages.
constexpr std::size_t kSlackBytesMax = kMiB;

struct KeptName {
  std::string name;
  std::atomic_flag* has_warned;  // Shared by all of the zygote's workers.

  [[nodiscard]] const zval* find() const {
    return zend_hash_str_find_ind(&EG(symbol_table), name.data(), name.size());
  }

  void add_to(ValueWriter& writer, const zval* value) const {
    const Result<> added = writer.add(name, value);
    if (added || has_warned->test_and_set()) return;
    log_request_warning("${} is not kept for the next request: it {} (Q.webserver.keepGlobals)",
                        name, added.error().message);
  }
};

// Set once, in the zygote.
std::vector<KeptName> kept_names;

}  // namespace

Result<> prepare_kept_globals(const ZygoteConfig& config) {
  if (config.keep_globals.empty()) return {};
  if (config.fork_per_request) {
    log::warning("Q.webserver.keepGlobals has no effect with Q.webserver.forkPerRequest");
    return {};
  }
  void* shared = ::mmap(nullptr, config.keep_globals.size() * sizeof(std::atomic_flag),
                        PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) return fail_errno("cannot map memory for Q.webserver.keepGlobals");
  auto* flag = static_cast<std::atomic_flag*>(shared);
  for (const std::string& given : config.keep_globals) {
    const std::string_view name = trim(given, " $");
    if (zend_hash_str_exists(CG(auto_globals), name.data(), name.size())) {
      return fail("Q.webserver.keepGlobals names ${}, which belongs to one request alone", name);
    }
    kept_names.push_back({std::string{name}, flag++});
  }
  return {};
}

Result<KeptGlobals> KeptGlobals::make() {
  auto memory = PrivateMapping::map(kept_names.empty() ? 0 : kKeptBytesMax);
  if (!memory) return fail(memory.error());
  return KeptGlobals{std::move(*memory)};
}

void KeptGlobals::restore() const {
  if (bytes_ > 0) read_values({memory_.data(), bytes_}, &EG(symbol_table));
}

void KeptGlobals::warn_of_objects() const {
  if (!memory_) return;
  ValueWriter nowhere{{}};
  for (const KeptName& kept : kept_names) {
    const zval* value = kept.find();
    if (value != nullptr && Z_TYPE_P(value) == IS_OBJECT) kept.add_to(nowhere, value);
  }
}

void KeptGlobals::save() {
  if (!memory_) return;
  ValueWriter writer{{memory_.data(), memory_.size()}};
  for (const KeptName& kept : kept_names) {
    if (const zval* value = kept.find()) kept.add_to(writer, value);
  }
  if (std::exchange(bytes_, writer.size()) > writer.size() + kSlackBytesMax) memory_.trim(bytes_);
}

}  // namespace velocity
