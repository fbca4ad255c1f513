#include "core/htaccess/engine/field_list.h"

#include "core/http/syntax.h"

namespace velocity::htaccess {
namespace {

auto is_named(std::string_view name) {
  return [name](const Field& field) { return equals_ignoring_case(field.name, name); };
}

}  // namespace

std::optional<std::string_view> FieldList::find(std::string_view name) const {
  const auto found = std::ranges::find_if(fields_, is_named(name));
  return found == fields_.end() ? std::nullopt : std::optional{found->value};
}

void FieldList::add(std::string_view name, std::string_view value) {
  fields_.push_back({name, keep(value)});
}

void FieldList::set(std::string_view name, std::string_view value) {
  remove(name);
  add(name, value);
}

void FieldList::append(std::string_view name, std::string_view value) {
  const auto found = std::ranges::find_if(fields_, is_named(name));
  if (found == fields_.end()) return add(name, value);
  found->value = keep(fmt::format("{}, {}", found->value, value));
}

void FieldList::merge(std::string_view name, std::string_view value) {
  if (!lists_token(find(name).value_or(""), value)) append(name, value);
}

void FieldList::remove(std::string_view name) { std::erase_if(fields_, is_named(name)); }

void FieldList::apply(const HeaderRule& rule, Evaluator& evaluator) {
  using enum HeaderRule::Action;
  if (is_overfull() || !evaluator.holds(rule.condition, rule.origin)) return;
  evaluator.note(rule.origin);
  if (rule.pattern) return edit(rule, evaluator);
  const std::string value = evaluator.expand(rule.value);
  switch (rule.action) {
    case kSet: return set(rule.name, value);
    case kSetIfEmpty: return find(rule.name) ? void() : add(rule.name, value);
    case kAdd: return add(rule.name, value);
    case kAppend: return append(rule.name, value);
    case kMerge: return merge(rule.name, value);
    default: return remove(rule.name);
  }
}

void FieldList::edit(const HeaderRule& rule, Evaluator& evaluator) {
  Captures& groups = evaluator.condition_groups;
  for (Field& field : fields_) {
    if (!is_named(rule.name)(field)) continue;
    std::string edited;
    std::string_view rest = field.value;
    while (edited.size() <= kBytesMax &&
           evaluator.search(*rule.pattern, rest, groups, rule.origin)) {
      edited.append(rest.substr(0, groups.start())).append(evaluator.expand(rule.value));
      rest.remove_prefix(groups.start() + groups[0].size());
      if (rule.action == HeaderRule::Action::kEdit || groups[0].empty() || rest.empty()) break;
    }
    field.value = keep(edited.append(rest));
  }
}

// A decoded path can bring in any byte.
std::string_view FieldList::keep(std::string_view value) {
  bytes_ += value.size() + sizeof(Field);
  if (is_overfull()) return "";
  std::string& kept = values_.emplace_front(value);
  std::ranges::replace_if(kept, is_control, ' ');
  return trim(kept);
}

}  // namespace velocity::htaccess
