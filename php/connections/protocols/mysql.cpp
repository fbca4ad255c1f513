#include "php/connections/protocols/mysql.h"

#include <algorithm>
#include <utility>

#include "core/base/text.h"

namespace velocity {
namespace {

using namespace std::string_view_literals;

enum class Command : char { kInitDb = 2, kQuery = 3, kSetOption = 27, kResetConnection = 31 };
constexpr char kOkPacket = '\0';
constexpr char kEofPacket = '\xfe';
constexpr char kErrorPacket = '\xff';

// Each kind of server skips the other's comment, and MySQL 5.7, which has no roles, skips both.
constexpr std::string_view kDescribingQuery =
    "SELECT CONCAT_WS(' ',LENGTH(@@init_connect),@@character_set_client,@@collation_connection,"
    "QUOTE(@@character_set_results),QUOTE(DATABASE()),USER(),CURRENT_USER(),LAST_INSERT_ID(),"
    "@@read_only,@@autocommit,@@time_zone,@@wait_timeout,@@sql_mode"
    "/*!80000 ,CURRENT_ROLE()*//*M! ,QUOTE(CURRENT_ROLE())*/) AS session";

using Commands = BoundedText<1024>;

void add_command(Commands& commands, Command command, std::string_view argument = {}) {
  const std::size_t length = 1 + argument.size();
  const std::array head{static_cast<char>(length), static_cast<char>(length >> 8), '\0', '\0',
                        static_cast<char>(command)};
  commands += {head.data(), head.size()};
  commands += argument;
}

bool ask_for_description(ServerSocket& socket, Commands& commands) {
  add_command(commands, Command::kQuery, kDescribingQuery);
  return commands.is_whole() && socket.send_all(commands.view());
}

// The packets of one reply count from 1. Empty for any other, and after a failure.
std::string_view take_packet(ReplyReader& replies, char number) {
  const std::string_view head = replies.take(4).value_or("");
  if (head.empty() || head[2] != 0 || head[3] != number) return {};
  const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(head[at]); };
  return replies.take(byte(0) | byte(1) << 8).value_or("");
}

// An error is one too.
bool take_reply_without_rows(ReplyReader& replies) {
  const std::string_view first = take_packet(replies, 1);
  if (first.size() != 1) return first.starts_with(kErrorPacket);
  char number = 2;
  for (char columns = first[0]; columns > 0; --columns) take_packet(replies, number++);
  const auto takes_eof = [&] { return take_packet(replies, number++).starts_with(kEofPacket); };
  const bool has_columns_ended = takes_eof();
  return has_columns_ended && takes_eof();
}

bool is_plain_name(std::string_view name) {
  return !name.empty() &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos;
}

}  // namespace

// The reply is the count of columns, the column, an EOF, the row and an EOF.
MysqlSession::Outcome MysqlSession::read_description(ReplyReader& replies,
                                                     Description& description) {
  const std::string_view first = take_packet(replies, 1);
  if (first.starts_with(kErrorPacket)) return Outcome::kCannotBeReset;
  if (first != "\1" || take_packet(replies, 2).empty() ||
      !take_packet(replies, 3).starts_with(kEofPacket)) {
    return Outcome::kBroken;
  }
  const std::string_view row = take_packet(replies, 4);
  if (row.starts_with(kErrorPacket) || row.starts_with(kEofPacket)) return Outcome::kCannotBeReset;
  if (row.empty()) return Outcome::kBroken;
  description = row.substr(std::min<std::size_t>(row.size(), row[0] == '\xfc' ? 3 : 1));
  if (!take_packet(replies, 5).starts_with(kEofPacket)) return Outcome::kBroken;
  return description.is_whole() ? Outcome::kDescribed : Outcome::kCannotBeReset;
}

MysqlSession::Outcome MysqlSession::describe_new(ServerSocket& socket, Time deadline,
                                                 std::string_view database,
                                                 bool allows_multi_statements) {
  database_ = database;
  allows_multi_statements_ = allows_multi_statements;
  Commands commands;
  if (!ask_for_description(socket, commands)) return Outcome::kBroken;
  ReplyReader replies{socket, deadline};
  const Outcome outcome = read_description(replies, as_new_);
  if (replies.has_leftovers()) return Outcome::kBroken;
  if (outcome != Outcome::kDescribed) return outcome;

  std::string_view words = as_new_.view();
  // No reset runs init_connect again, and it may have done anything.
  const bool has_init_connect = take_until(words, ' ') != "0";
  const std::string_view charset = take_until(words, ' ');
  const std::string_view collation = take_until(words, ' ');
  for (const std::string_view part : {"SET NAMES "sv, charset, " COLLATE "sv, collation}) {
    set_names_ += part;
  }
  can_be_reset_ = !has_init_connect && is_plain_name(charset) && is_plain_name(collation) &&
                  set_names_.is_whole() && database_.is_whole();
  return can_be_reset_ ? Outcome::kDescribed : Outcome::kCannotBeReset;
}

bool MysqlSession::begin_reset(ServerSocket& socket) {
  if (!can_be_reset_) return false;
  Commands commands;
  awaited_acknowledgements_ = 0;
  const auto add = [&](Command command, std::string_view argument) {
    add_command(commands, command, argument);
    ++awaited_acknowledgements_;
  };
  add(Command::kResetConnection, {});
  // MySQL's reset goes back to the server's character set, and MariaDB's to the handshake's.
  if (!is_mariadb()) add(Command::kQuery, set_names_.view());
  if (!database_.view().empty()) add(Command::kInitDb, database_.view());
  if (std::exchange(has_set_option_, false)) {
    add(Command::kSetOption, allows_multi_statements_ ? "\0\0"sv : "\1\0"sv);
  }
  // Nothing clears these on MariaDB, and they hold the text of statements.
  awaits_profiles_ = is_mariadb();
  if (awaits_profiles_) add_command(commands, Command::kQuery, "SHOW PROFILES");
  return ask_for_description(socket, commands);
}

bool MysqlSession::finish_reset(ReplyReader& replies) {
  for (; awaited_acknowledgements_ > 0; --awaited_acknowledgements_) {
    const std::string_view packet = take_packet(replies, 1);
    if (!packet.starts_with(kOkPacket) && !packet.starts_with(kEofPacket)) return false;
  }
  if (std::exchange(awaits_profiles_, false) && !take_reply_without_rows(replies)) return false;
  Description description;
  if (read_description(replies, description) != Outcome::kDescribed) return false;
  is_as_new_ = description.view() == as_new_.view();
  return true;
}

bool MysqlSession::check_as_new(ServerSocket& socket, Time deadline) {
  Commands commands;
  ReplyReader replies{socket, deadline};
  return ask_for_description(socket, commands) && finish_reset(replies) &&
         !replies.has_leftovers() && is_as_new_;
}

}  // namespace velocity
