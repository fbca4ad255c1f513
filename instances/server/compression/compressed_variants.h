// The compressed variants of one body, each made once, on first demand. It does not hold the body,
// so a file's variants can be kept without its descriptor. It belongs to the instance's one thread.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "instances/server/compression/variant_maker.h"

namespace velocity {

class CompressedVariants : public std::enable_shared_from_this<CompressedVariants> {
 public:
  using Waiter = std::function<void()>;

  // Make it with std::make_shared.
  CompressedVariants(VariantMaker& maker, VariantMaker::Storage storage)
      : maker_{maker}, storage_{storage} {}

  // Null while a helper thread makes it, and for good if it would be no smaller.
  std::shared_ptr<const FileContent> get(const PlainBytes& plain, Coding coding);

  [[nodiscard]] bool is_being_made(Coding coding) const {
    return variants_[coding].state == State::kBeingMade;
  }
  // Calls it when that has changed, unless its owner has let go of it.
  void await(Coding coding, std::weak_ptr<Waiter> waiter) {
    variants_[coding].waiters.push_back(std::move(waiter));
  }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  // Told of each variant as it is added, which may be within get().
  void on_growth(std::function<void(std::size_t bytes)> listener) {
    on_growth_ = std::move(listener);
  }

 private:
  enum class State { kUnasked, kBeingMade, kMade };

  struct Variant {
    State state = State::kUnasked;
    std::shared_ptr<const FileContent> content;
    std::vector<std::weak_ptr<Waiter>> waiters;
  };

  void keep(Coding coding, std::shared_ptr<const FileContent> content);

  VariantMaker& maker_;
  VariantMaker::Storage storage_;
  ByCoding<Variant> variants_;
  std::size_t bytes_ = 0;
  std::function<void(std::size_t)> on_growth_;
};

}  // namespace velocity
