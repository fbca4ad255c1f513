// The fields of a head, while Header or RequestHeader changes them.
#pragma once

#include <forward_list>
#include <span>

#include "core/htaccess/engine/evaluator.h"

namespace velocity::htaccess {

// It owns the values that it adds. All else must outlive it.
class FieldList {
 public:
  explicit FieldList(std::span<const Field> fields) : fields_{fields.begin(), fields.end()} {}
  FieldList(FieldList&&) = default;
  FieldList& operator=(FieldList&&) = default;

  [[nodiscard]] const std::vector<Field>& all() const { return fields_; }
  [[nodiscard]] std::optional<std::string_view> find(std::string_view name) const;

  void add(std::string_view name, std::string_view value);
  void set(std::string_view name, std::string_view value);
  // To the first of that name, after a comma.
  void append(std::string_view name, std::string_view value);
  // The same, unless it is listed already.
  void merge(std::string_view name, std::string_view value);
  void remove(std::string_view name);

  // If its condition holds.
  void apply(const HeaderRule& rule, Evaluator& evaluator);

  // It has dropped a value, since it has made too many bytes of them.
  [[nodiscard]] bool is_overfull() const { return bytes_ > kBytesMax; }

 private:
  static constexpr std::size_t kBytesMax = 256 * kKiB;

  std::string_view keep(std::string_view value);
  void edit(const HeaderRule& rule, Evaluator& evaluator);

  std::vector<Field> fields_;
  std::forward_list<std::string> values_;
  std::size_t bytes_ = 0;
};

}  // namespace velocity::htaccess
