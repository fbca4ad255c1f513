#include "core/purge/table.h"

#include "core/http/authority.h"

namespace velocity::cache {
namespace {

using Kind = Purge::Kind;

// FNV-1a, since it gives each prefix's hash on the way, and is the same in every build.
class Hash {
 public:
  Hash(Kind kind, std::string_view host) {
    add(static_cast<char>(kind));
    if (host.ends_with('.')) host.remove_suffix(1);
    for (const char c : host) add(to_lower(c));
    add('\n');
  }

  void add(char c) { state_ = (state_ ^ static_cast<unsigned char>(c)) * 0x100000001b3; }
  Hash& add(std::string_view text) {
    for (const char c : text) add(c);
    return *this;
  }
  // Mixed, so that its halves are independent.
  [[nodiscard]] std::uint64_t value() const {
    const std::uint64_t mixed = (state_ ^ (state_ >> 32)) * 0xd6e8feb86659fd93;
    return mixed ^ (mixed >> 32);
  }

 private:
  std::uint64_t state_ = 0xcbf29ce484222325;
};

// So that "/café" names the page that a browser asks for as "/caf%C3%A9".
std::string decode_escapes(std::string_view target) {
  std::string decoded;
  for (std::size_t i = 0; i < target.size(); ++i) {
    unsigned char byte = 0;
    const char* digits = target.data() + i + 1;
    const bool is_escape = target[i] == '%' && i + 2 < target.size() &&
                           std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    decoded.push_back(is_escape ? static_cast<char>(byte) : target[i]);
    if (is_escape) i += 2;
  }
  return decoded;
}

// The scheme and the port do not count.
std::uint64_t hash_url(Kind kind, std::string_view url) {
  url = url.substr(0, url.find('#'));
  std::string_view authority;
  if (!url.starts_with('/')) {
    url.remove_prefix(url.find("//") + 2);
    authority = url.substr(0, url.find_first_of("/?"));
    url.remove_prefix(authority.size());
  }
  std::string target = decode_escapes(url);
  if (!target.starts_with('/')) target.insert(target.begin(), '/');
  if (kind == Kind::kPrefix) target.resize(std::min(target.size(), PurgeTable::kPrefixBytesMax));
  return Hash{kind, host_of(authority)}.add(target).value();
}

void raise_to(std::atomic<PurgeTable::Stamp>& slot, PurgeTable::Stamp stamp) {
  for (auto seen = slot.load(); seen < stamp && !slot.compare_exchange_weak(seen, stamp);) {
  }
}

}  // namespace

void hash_tags(std::string_view list, std::vector<TagHash>& hashes) {
  while (!list.empty()) {
    const std::string_view tag = list.substr(0, list.find_first_of(Purge::kTagSeparators));
    list.remove_prefix(std::min(list.size(), tag.size() + 1));
    if (!tag.empty()) hashes.push_back(Hash{Kind::kTag, ""}.add(tag).value());
  }
}

void PurgeTable::apply(const Purge& purge) {
  const Stamp stamp = ++clock_;
  if (purge.kind == Kind::kAll) {
    raise_to(all_purged_at_, stamp);
  } else if (purge.kind == Kind::kTag) {
    std::vector<TagHash> tags;
    hash_tags(purge.text, tags);
    for (const TagHash tag : tags) mark(tag, stamp);
  } else {
    mark(hash_url(purge.kind, purge.text), stamp);
    if (purge.kind == Kind::kPrefix) raise_to(prefix_purged_at_, stamp);
  }
  ++clock_;  // Whoever looked between the two steps must look again.
}

bool PurgeTable::has_purged(std::string_view authority, std::string_view target,
                            std::span<const TagHash> tags, Stamp since) const {
  const std::string decoded = decode_escapes(target);
  return has_purged_url("", decoded, since) || has_purged_url(host_of(authority), decoded, since) ||
         std::ranges::any_of(tags, [&](TagHash tag) { return is_marked(tag, since); });
}

bool PurgeTable::has_purged_url(std::string_view host, std::string_view decoded_target,
                                Stamp since) const {
  if (is_marked(Hash{Kind::kUrl, host}.add(decoded_target).value(), since)) return true;
  if (prefix_purged_at_.load() <= since) return false;
  Hash prefix{Kind::kPrefix, host};
  for (const char c : decoded_target.substr(0, kPrefixBytesMax)) {
    prefix.add(c);
    if (is_marked(prefix.value(), since)) return true;
  }
  return false;
}

// Each name has two slots, as in a Bloom filter, because a page may have hundreds of tags.
void PurgeTable::mark(std::uint64_t hash, Stamp stamp) {
  raise_to(slots_[hash % kSlots], stamp);
  raise_to(slots_[(hash >> 32) % kSlots], stamp);
}

bool PurgeTable::is_marked(std::uint64_t hash, Stamp since) const {
  return slots_[hash % kSlots].load() > since && slots_[(hash >> 32) % kSlots].load() > since;
}

}  // namespace velocity::cache
