// Writes Prometheus's text format. Each name gets the prefix "velocity_".
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

#include "instances/server/report/totals.h"

namespace velocity {

// As in name="value", for a value that is not one of our own words.
std::string label(std::string_view name, std::string_view value);

class Exposition {
 public:
  void family(std::string_view type, std::string_view name, std::string_view help);

  void sample(std::string_view labels, auto value, std::string_view suffix = {}) {
    text_.append("velocity_").append(name_).append(suffix);
    if (!labels.empty()) text_.append("{").append(labels).append("}");
    text_.append(" ").append(fmt::to_string(value)).append("\n");
  }

  void counter(std::string_view name, std::string_view help, std::uint64_t value) {
    family("counter", name, help);
    sample({}, value);
  }

  void gauge(std::string_view name, std::string_view help, auto value) {
    family("gauge", name, help);
    sample({}, value);
  }

  void buckets(std::string_view labels, const HistogramTotal& histogram);

  std::string take() { return std::move(text_); }

 private:
  std::string text_;
  std::string_view name_;
};

}  // namespace velocity
