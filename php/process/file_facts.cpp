#include "php/process/file_facts.h"

namespace velocity {

Result<FileFacts> FileFacts::make(Duration lifetime) {
  auto memory = PrivateMapping::map(lifetime > Duration::zero() ? sizeof(Table) : 0);
  if (!memory) return fail(memory.error());
  return FileFacts{std::move(*memory), lifetime};
}

void FileFacts::forget() {
  if (std::exchange(count_, 0) > 0) table().slots.fill(0);
}

FileFacts::Fact& FileFacts::find_or_add(Question question, std::string_view path) {
  if (count_ == kFactsMax) forget();
  auto& [slots, facts] = table();
  std::size_t at = std::hash<std::string_view>{}(path) % slots.size();
  for (; slots[at] != 0; at = (at + 1) % slots.size()) {
    Fact& fact = facts[slots[at] - 1];
    if (fact.question == question && std::string_view{fact.path.data(), fact.path_bytes} == path) {
      return fact;
    }
  }
  Fact& added = facts[count_];
  slots[at] = ++count_;
  added.expires_at = Time::min();
  added.question = question;
  added.path_bytes = static_cast<std::uint16_t>(path.copy(added.path.data(), kPathBytesMax));
  return added;
}

}  // namespace velocity
