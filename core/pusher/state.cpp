// The version, and then entries. Each is a letter and its fields, and a field is its length in
// decimal, a colon and its bytes.
#include "core/pusher/state.h"

#include "core/pusher/json.h"
#include "core/pusher/names.h"

namespace velocity::pusher {
namespace {

constexpr char kStateVersion = '1';

enum class Entry : char {
  kOpen = '(',
  kClose = ')',
  kRoster = 'R',
  kOrigin = 'O',         // A server and a process.
  kSubscriptions = 'S',  // A channel and a count.
  kMembership = 'M',     // A channel, a user and the info.
  kTermination = 'T',    // A user.
};

void put_entry(std::string& bytes, Entry entry,
               std::initializer_list<std::string_view> fields = {}) {
  bytes += static_cast<char>(entry);
  for (const std::string_view field : fields) {
    bytes.append(std::to_string(field.size())).append(1, ':').append(field);
  }
}

void put_report(std::string& bytes, const Report& report) {
  if (report.opens_announcement) put_entry(bytes, Entry::kOpen);
  for (const auto& [channel, count] : report.subscriptions) {
    put_entry(bytes, Entry::kSubscriptions, {channel, std::to_string(count)});
  }
  for (const auto& [channel, user_id, info] : report.memberships) {
    put_entry(bytes, Entry::kMembership, {channel, user_id, info});
  }
  if (report.closes_announcement) put_entry(bytes, Entry::kClose);
  if (!report.roster) return;
  put_entry(bytes, Entry::kRoster);
  for (const auto& [server, process] : *report.roster) {
    put_entry(bytes, Entry::kOrigin, {std::to_string(server), std::to_string(process)});
  }
}

std::optional<std::string_view> take_field(std::string_view& bytes) {
  if (!is_one_of(':', bytes)) return std::nullopt;
  const auto size = parse_number<std::size_t>(take_until(bytes, ':'));
  if (!size || *size > bytes.size()) return std::nullopt;
  const std::string_view field = bytes.substr(0, *size);
  bytes.remove_prefix(*size);
  return field;
}

template <class Number>
std::optional<Number> take_number_field(std::string_view& bytes) {
  return parse_number<Number>(take_field(bytes).value_or(""));
}

Entry take_entry(std::string_view& bytes) {
  const auto entry = static_cast<Entry>(bytes.front());
  bytes.remove_prefix(1);
  return entry;
}

bool take_report_entry(std::string_view& bytes, Report& report) {
  switch (take_entry(bytes)) {
    case Entry::kOpen: report.opens_announcement = true; return true;
    case Entry::kClose: report.closes_announcement = true; return true;
    case Entry::kRoster: report.roster.emplace(); return true;
    case Entry::kOrigin: {
      const auto server = take_number_field<std::uint64_t>(bytes);
      const auto process = take_number_field<std::uint64_t>(bytes);
      if (!report.roster || !server || !process) return false;
      report.roster->push_back({*server, *process});
      return true;
    }
    case Entry::kSubscriptions: {
      const std::string_view channel = take_field(bytes).value_or("");
      const auto count = take_number_field<std::uint32_t>(bytes);
      if (!is_channel_name(channel) || !count) return false;
      report.subscriptions.push_back({channel, *count});
      return true;
    }
    case Entry::kMembership: {
      const std::string_view channel = take_field(bytes).value_or("");
      const std::string_view user_id = take_field(bytes).value_or("");
      const auto info = take_field(bytes);
      if (!is_channel_name(channel) || !is_presence_channel(channel) || !is_user_id(user_id) ||
          !info || Json::parse(*info).text() != *info) {
        return false;
      }
      report.memberships.push_back({channel, user_id, *info});
      return true;
    }
    default: return false;
  }
}

}  // namespace

std::string encode_state(const State& state) {
  std::string bytes(1, kStateVersion);
  if (const auto* report = std::get_if<Report>(&state)) {
    put_report(bytes, *report);
  } else {
    put_entry(bytes, Entry::kTermination, {std::get<Termination>(state).user_id});
  }
  return bytes;
}

std::optional<State> decode_state(std::string_view bytes) {
  if (!bytes.starts_with(kStateVersion)) return std::nullopt;
  bytes.remove_prefix(1);
  if (bytes.starts_with(static_cast<char>(Entry::kTermination))) {
    bytes.remove_prefix(1);
    const std::string_view user_id = take_field(bytes).value_or("");
    if (!is_user_id(user_id) || !bytes.empty()) return std::nullopt;
    return Termination{user_id};
  }
  Report report;
  while (!bytes.empty()) {
    if (!take_report_entry(bytes, report)) return std::nullopt;
  }
  return report;
}

}  // namespace velocity::pusher
