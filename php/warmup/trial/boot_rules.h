// What a ready warm-up knows about its framework's boot. The class Boot in ready/common.php says
// what each part means.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/protocol/zygote_config.h"
#include "php/zend/api.h"

namespace velocity {

struct BootRules {
  using Names = std::vector<std::string>;
  using Pairs = std::vector<std::pair<std::string, std::string>>;

  std::string method;
  Names steps;
  Names answers;
  Pairs deferred;
  Pairs harmless;
  Pairs spent_globals;
  Names cache_builders;
  Pairs places;
  Pairs hints;
  Names trusted_classes;
  Names data_files;

  // Whether the frame runs `method`, or one that overrides it.
  [[nodiscard]] bool runs_boot(const zend_execute_data* frame) const;
  // The nearest frame of a step, from `frame` outwards. Null outside any step.
  [[nodiscard]] const zend_execute_data* find_step(const zend_execute_data* frame) const;
  // Whether the file is outside state, like a database, and not code or configuration.
  [[nodiscard]] bool is_data(const std::string& absolute_path) const;
};

BootRules read_boot_rules(zend_object* boot, const WarmupConfig& config);

// A public property that is known to exist.
zval* property(zend_object* object, std::string_view name);
// The strings of a list.
BootRules::Names texts_of(const zval* list);

}  // namespace velocity
