#include "instances/server/compression/compressed_forms.h"

namespace velocity {

std::shared_ptr<const FileContent> CompressedForms::get(const PlainBytes& plain, Coding coding) {
  if (forms_[coding].state != State::kUnasked) return forms_[coding].content;

  const auto self = shared_from_this();  // The listener may let go of it.
  forms_[coding].state = State::kBeingMade;
  const auto on_made = [self, coding](auto content) { self->keep(coding, std::move(content)); };
  if (!maker_.make(plain, coding, storage_, on_made)) forms_[coding].state = State::kUnasked;
  return forms_[coding].content;
}

void CompressedForms::keep(Coding coding, std::shared_ptr<const FileContent> content) {
  const std::size_t added = content ? content->bytes.size() : 0;
  const Form before = std::exchange(forms_[coding], {State::kMade, std::move(content)});
  bytes_ += added;
  // A copy, since the listener may replace itself.
  if (const auto listener = on_growth_) listener(added);
  for (const auto& waiter : before.waiters) {
    if (const auto resume = waiter.lock()) (*resume)();
  }
}

}  // namespace velocity
