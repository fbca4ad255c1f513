// The configured headers of one response, and the filter that adds them.
#pragma once

#include <string_view>
#include <vector>

#include "instances/server/exchange/exchange.h"

namespace velocity {

// Its views point into the settings, and so outlive the response.
class AddedFields {
 public:
  // For each name the first value counts, and an empty one adds nothing.
  void add(std::string_view name, std::string_view value);
  // One more name for Vary, whatever else that has.
  void add_vary(std::string_view name) { fields_.push_back({"Vary", name}); }
  // A Cache-Control that only a file's own answer gets, and no refusal of it.
  void set_file_lifetime(std::string_view value) { file_lifetime_ = value; }

  // What to answer on: a filter that `client` owns, or `client` itself if there is nothing to add.
  Exchange& wrap(Exchange& client) &&;

 private:
  class Filter;

  std::vector<Field> fields_;
  std::string_view file_lifetime_;
};

}  // namespace velocity
