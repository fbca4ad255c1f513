#include "instances/server/compression/compressed_variants.h"

namespace velocity {

std::shared_ptr<const FileContent> CompressedVariants::get(const PlainBytes& plain, Coding coding) {
  if (variants_[coding].state != State::kUnasked) return variants_[coding].content;

  const auto self = shared_from_this();  // The listener may let go of it.
  variants_[coding].state = State::kBeingMade;
  const auto on_made = [self, coding](auto content) { self->keep(coding, std::move(content)); };
  if (!maker_.make(plain, coding, storage_, on_made)) variants_[coding].state = State::kUnasked;
  return variants_[coding].content;
}

void CompressedVariants::keep(Coding coding, std::shared_ptr<const FileContent> content) {
  const std::size_t added = content ? content->bytes.size() : 0;
  const Variant before = std::exchange(variants_[coding], {State::kMade, std::move(content)});
  bytes_ += added;
  // A copy, since the listener may replace itself.
  if (const auto listener = on_growth_) listener(added);
  for (const auto& waiter : before.waiters) {
    if (const auto resume = waiter.lock()) (*resume)();
  }
}

}  // namespace velocity
