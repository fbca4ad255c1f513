// A list whose links live in its items: nothing is allocated, and an item leaves in constant time,
// at the latest when it is destroyed.
#pragma once

namespace velocity {

template <class Item>
class IntrusiveList;

template <class Item>
class ListLink {
 public:
  explicit ListLink(Item* item) : item_{item} {}
  ListLink(const ListLink&) = delete;
  ListLink& operator=(const ListLink&) = delete;
  ~ListLink() { unlink(); }

  [[nodiscard]] bool linked() const { return next_ != this; }
  [[nodiscard]] Item* next() const { return next_->item_; }  // Null after the last.

  void unlink() {
    previous_->next_ = next_;
    next_->previous_ = previous_;
    previous_ = next_ = this;
  }

 private:
  friend class IntrusiveList<Item>;

  void link_after(ListLink& previous) {
    previous_ = &previous;
    next_ = previous.next_;
    previous_->next_ = next_->previous_ = this;
  }

  Item* item_;
  ListLink* previous_ = this;
  ListLink* next_ = this;
};

// Pushing a link takes it out of any list that it was in.
template <class Item>
class IntrusiveList {
 public:
  [[nodiscard]] bool empty() const { return !head_.linked(); }
  [[nodiscard]] Item* front() const { return head_.next_->item_; }  // Null when empty.
  [[nodiscard]] Item* back() const { return head_.previous_->item_; }

  void push_front(ListLink<Item>& link) {
    link.unlink();
    link.link_after(head_);
  }
  void push_back(ListLink<Item>& link) {
    link.unlink();
    link.link_after(*head_.previous_);
  }

 private:
  ListLink<Item> head_{nullptr};
};

}  // namespace velocity
