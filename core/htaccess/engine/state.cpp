#include "core/htaccess/engine/state.h"

#include "core/base/text.h"

namespace velocity::htaccess {

const std::string* Variables::find(std::string_view name) const {
  for (const Variable& variable : all_) {
    if (equals_ignoring_case(variable.name, name)) return &variable.value;
  }
  return nullptr;
}

bool Variables::set(std::string_view name, std::string_view value) {
  remove(name);
  if (all_.size() >= kCountMax || bytes_ + name.size() + value.size() > kBytesMax) return false;
  all_.push_back({std::string{name}, std::string{value}});
  bytes_ += name.size() + value.size();
  return true;
}

void Variables::remove(std::string_view name) {
  const auto found = std::ranges::find_if(
      all_, [name](const Variable& each) { return equals_ignoring_case(each.name, name); });
  if (found == all_.end()) return;
  bytes_ -= found->name.size() + found->value.size();
  all_.erase(found);
}

void Variables::clear() {
  all_.clear();
  bytes_ = 0;
}

void Variables::redirect(int status) {
  constexpr std::string_view kPrefix = "REDIRECT_";
  std::erase_if(all_,
                [](const Variable& each) { return equals_ignoring_case(each.name, "STATUS"); });
  for (Variable& variable : all_) variable.name.insert(0, kPrefix);
  all_.push_back({"REDIRECT_STATUS", std::to_string(status)});
  bytes_ = 0;
  for (const auto& [name, value] : all_) bytes_ += name.size() + value.size();
}

}  // namespace velocity::htaccess
