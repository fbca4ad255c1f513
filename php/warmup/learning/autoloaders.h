// PHP's list of autoloaders, in a form that lets the server ask them one by one.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "php/zend/api.h"

namespace velocity {

struct Autoloader {
  static constexpr std::size_t kUnpredictable = SIZE_MAX;

  zend_fcall_info_cache call;
  bool is_composer = false;
  // Its place among those of predictable_autoloaders().
  std::size_t rank = kUnpredictable;

  // Whether it would do with any name what it did in the warm-up.
  [[nodiscard]] bool is_as_in_warmup() const;
  void load(zend_string* class_name) const;
  // Only for Composer's. The real path of the file that it would include, or null.
  [[nodiscard]] zend_string* find_file(zend_string* class_name) const;
};

using Autoloaders = std::shared_ptr<const std::vector<Autoloader>>;

// In the zygote, before any script is compiled.
void observe_autoloaders();

// In the zygote, once the warm-up's scripts have run. It picks the predictable autoloaders: those
// of Composer and the stateless ones, which run none of the application's other code.
void rank_autoloaders();
std::span<const Autoloader> predictable_autoloaders();

// The same list until a script adds or removes one. Null if one is a private or a magic method,
// which only PHP can call.
Autoloaders current_autoloaders();

}  // namespace velocity
