#include "php/warmup/trial/boot_rules.h"

#include <fnmatch.h>

#include <algorithm>
#include <filesystem>

#include "core/base/text.h"
#include "php/zend/frames.h"

namespace velocity {
namespace {

BootRules::Pairs pairs_of(const zval* list) {
  BootRules::Pairs pairs;
  const zval* entry = nullptr;
  ZEND_HASH_FOREACH_VAL(Z_ARR_P(list), entry) {
    const BootRules::Names texts = texts_of(entry);
    pairs.emplace_back(texts.at(0), texts.at(1));
  }
  ZEND_HASH_FOREACH_END();
  return pairs;
}

}  // namespace

bool BootRules::runs_boot(const zend_execute_data* frame) const {
  const std::string_view whole = method;
  const std::size_t colons = whole.find("::");
  return colons != std::string_view::npos && is_named(*frame->func, whole.substr(colons + 2)) &&
         belongs_to(frame, whole.substr(0, colons));
}

const zend_execute_data* BootRules::find_step(const zend_execute_data* frame) const {
  const auto owns_frame = [&](const std::string& step) { return belongs_to(frame, step); };
  while (frame != nullptr && std::ranges::none_of(steps, owns_frame)) {
    frame = frame->prev_execute_data;
  }
  return frame;
}

bool BootRules::is_data(const std::string& absolute_path) const {
  if (std::ranges::find(data_files, absolute_path) != data_files.end()) return true;
  const std::string path = std::filesystem::path{absolute_path}.lexically_normal();
  for (const auto& [pattern, kind] : places) {
    if (::fnmatch(pattern.c_str(), path.c_str(), FNM_LEADING_DIR) == 0) return kind == "data";
  }
  return false;
}

BootRules read_boot_rules(zend_object* boot, const WarmupConfig& config) {
  BootRules rules{.method = Z_STRVAL_P(property(boot, "method")),
                  .steps = texts_of(property(boot, "steps")),
                  .answers = texts_of(property(boot, "answers")),
                  .deferred = pairs_of(property(boot, "deferred")),
                  .harmless = pairs_of(property(boot, "harmless")),
                  .spent_globals = pairs_of(property(boot, "spentGlobals")),
                  .cache_builders = texts_of(property(boot, "cacheBuilders")),
                  .places = pairs_of(property(boot, "places")),
                  .hints = pairs_of(property(boot, "hints")),
                  .data_files = config.data_files};
  for (const std::string& name : config.trusted_classes) {
    rules.trusted_classes.emplace_back(trim(name, " \\"));
  }
  return rules;
}

zval* property(zend_object* object, std::string_view name) {
  zval* value =
      zend_hash_str_find_ind(object->handlers->get_properties(object), name.data(), name.size());
  ZVAL_DEREF(value);
  return value;
}

BootRules::Names texts_of(const zval* list) {
  BootRules::Names texts;
  const zval* entry = nullptr;
  ZEND_HASH_FOREACH_VAL(Z_ARR_P(list), entry) { texts.emplace_back(view_of(Z_STR_P(entry))); }
  ZEND_HASH_FOREACH_END();
  return texts;
}

}  // namespace velocity
