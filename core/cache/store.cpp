#include "core/cache/store.h"

#include <utility>

namespace velocity::cache {
namespace {

// An entry, its resource, their nodes and their buckets, rounded up.
constexpr std::size_t kEntryOverheadBytes = 512;
// So that a crawl of pages that cannot be stored does not push out those that can.
constexpr std::size_t kRefusalShareDivisor = 8;

}  // namespace

Store::Ticket::Ticket(Store& store, const Visit& visit)
    : store_{store},
      visit_{visit},
      resource_{store.pin(visit)},
      issued_{++store.sequence_},
      begun_at_{store.purges_.now()} {}

Store::Ticket::~Ticket() {
  store_.reserved_ -= reserved_bytes_;
  --resource_.tickets;
  store_.drop_if_unused(resource_);
}

bool Store::Ticket::is_current() const { return issued_ > store_.cleared_at_; }

bool Store::Ticket::reserve(std::size_t bytes) {
  if (bytes <= reserved_bytes_) return true;
  if (bytes > store_.page_bytes_max() || !store_.make_room(bytes - reserved_bytes_)) return false;
  store_.reserved_ += bytes - std::exchange(reserved_bytes_, bytes);
  return true;
}

bool Store::Ticket::keep(const Freshness& freshness, std::unique_ptr<Content> content,
                         std::size_t bytes) {
  store_.reserved_ -= std::exchange(reserved_bytes_, 0);
  if (!is_current()) return false;
  if (resource_.vary != freshness.vary) {
    store_.empty(resource_);
    resource_.vary = freshness.vary;
  }
  if (Entry* refusal = store_.find_refusal(resource_, visit_)) store_.remove(*refusal);
  if (Entry* earlier = store_.find_page(resource_, visit_)) store_.remove(*earlier);
  bytes += sizeof(TagHash) * freshness.tags.size();
  Entry* page = store_.add(resource_, std::move(content), bytes);
  if (page == nullptr) return false;
  page->born_at = freshness.born_at;
  page->stale_at = freshness.stale_at;
  page->useless_at = freshness.useless_at;
  page->is_for_anonymous = freshness.is_for_anonymous;
  page->tags = freshness.tags;
  page->begun_at = page->checked_at = begun_at_;
  return true;
}

void Store::Ticket::refuse(Time now) {
  Entry* page = store_.find_page(resource_, visit_);
  if (page != nullptr && is_current() && now >= page->stale_at &&
      (visit_.is_anonymous || !page->is_for_anonymous)) {
    store_.remove(*page);
  }
  if (Entry* earlier = store_.find_refusal(resource_, visit_)) store_.remove(*earlier);
  if (Entry* refusal = store_.add(resource_, nullptr, 0)) {
    refusal->useless_at = now + kRefusalLifetime;
  }
}

Store::Found Store::find(const Visit& visit, Time now) {
  Resource* resource = find_resource(visit.secure, visit.request.host, visit.request.target);
  if (resource == nullptr) return {};
  Entry* page = find_page(*resource, visit);
  const bool is_for_others = page != nullptr && page->is_for_anonymous && !visit.is_anonymous;
  if (page != nullptr && is_purged(*page, visit.request)) {
    remove(*page);
  } else if (page != nullptr && now < page->useless_at && !is_for_others) {
    pages_.by_use.push_back(page->link);
    return {now < page->stale_at ? State::kFresh : State::kStale, page->content.get(),
            now - page->born_at};
  }
  if (const Entry* refusal = find_refusal(*resource, visit))
    return {now < refusal->useless_at ? State::kRefused : State::kDoubtful};
  drop_if_unused(*resource);
  return {is_for_others ? State::kDoubtful : State::kMissing};
}

bool Store::is_purged(Entry& page, const RequestHead& request) const {
  const PurgeTable::Stamp now = purges_.now();
  return std::exchange(page.checked_at, now) != now &&
         purges_.has_purged(request.host, request.target, page.tags, page.begun_at);
}

std::string Store::group_of(const Visit& visit) {
  const Resource* resource = find_resource(visit.secure, visit.request.host, visit.request.target);
  std::string group = key_ + (visit.is_anonymous ? "\na" : "\nc");
  write_variant_key(visit, resource != nullptr ? Names{resource->vary} : Names{}, key_);
  return group += key_;
}

void Store::charge(const Content& content, std::size_t bytes) {
  content.entry_->bytes += bytes;
  pages_.bytes += bytes;
}

void Store::drop_pages() {
  cleared_at_ = ++sequence_;
  while (Entry* page = pages_.by_use.front()) {
    Resource& resource = *page->resource;
    remove(*page);
    drop_if_unused(resource);
  }
}

void Store::clear() {
  cleared_at_ = ++sequence_;
  for (auto& [key, resource] : resources_) empty(resource);
  std::erase_if(resources_, [](const auto& item) { return item.second.tickets == 0; });
}

Store::Resource* Store::find_resource(bool secure, std::string_view host, std::string_view target) {
  write_url_key(secure, host, target, key_);
  const auto found = resources_.find(key_);
  return found == resources_.end() ? nullptr : &found->second;
}

Store::Resource& Store::pin(const Visit& visit) {
  write_url_key(visit.secure, visit.request.host, visit.request.target, key_);
  auto& [key, resource] = *resources_.try_emplace(key_).first;
  resource.key = &key;
  ++resource.tickets;
  return resource;
}

void Store::drop_if_unused(Resource& resource) {
  if (resource.tickets == 0 && resource.entries.empty()) {
    resources_.erase(resources_.find(*resource.key));
  }
}

Store::Entry* Store::find_page(Resource& resource, const Visit& visit) {
  write_variant_key(visit, resource.vary, key_);
  const auto found = resource.entries.find(key_);
  return found == resource.entries.end() ? nullptr : &found->second;
}

// No page's key ends in a letter.
Store::Entry* Store::find_refusal(Resource& resource, const Visit& visit) {
  write_variant_key(visit, resource.vary, key_);
  key_ += visit.is_anonymous ? 'a' : 'c';
  const auto found = resource.entries.find(key_);
  return found == resource.entries.end() ? nullptr : &found->second;
}

Store::Entry* Store::add(Resource& resource, std::unique_ptr<Content> content, std::size_t bytes) {
  bytes += kEntryOverheadBytes + resource.key->size() + key_.size();
  if (!make_room(bytes)) return nullptr;
  auto& [key, entry] = *resource.entries.try_emplace(key_).first;
  entry.resource = &resource;
  entry.key = &key;
  entry.content = std::move(content);
  if (entry.content) entry.content->entry_ = &entry;
  entry.bytes = bytes;
  Shelf& shelf = shelf_of(entry);
  shelf.by_use.push_back(entry.link);
  shelf.bytes += bytes;
  ++shelf.count;
  return &entry;
}

void Store::remove(Entry& entry) {
  Shelf& shelf = shelf_of(entry);
  shelf.bytes -= entry.bytes;
  --shelf.count;
  auto& entries = entry.resource->entries;
  entries.erase(entries.find(*entry.key));
}

void Store::empty(Resource& resource) {
  while (!resource.entries.empty()) remove(resource.entries.begin()->second);
}

bool Store::make_room(std::size_t bytes) {
  if (reserved_ + bytes > bytes_max_) return false;
  while (this->bytes() + bytes > bytes_max_) evict_one();
  return true;
}

bool Store::evict_one() {
  if (pages_.count + refusals_.count == 0) return false;
  const bool takes_page = pages_.count > 0 && refusals_.bytes <= bytes_max_ / kRefusalShareDivisor;
  Entry& oldest = *(takes_page ? pages_ : refusals_).by_use.front();
  Resource& resource = *oldest.resource;
  remove(oldest);
  drop_if_unused(resource);
  evictions_ += takes_page ? 1 : 0;
  return true;
}

}  // namespace velocity::cache
