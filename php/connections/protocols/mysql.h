// What a worker knows of a session on MySQL or MariaDB, and how it makes that session new again.
//
// COM_RESET_CONNECTION leaves some things as they are, such as the database and the role, and which
// ones depends on the server. So a query describes the session when it is new, and after each
// reset.
#pragma once

#include <cstdint>

#include "php/connections/protocols/bounded_text.h"
#include "php/connections/protocols/server_socket.h"

namespace velocity {

class MysqlSession {
 public:
  // What mysqlnd has from the handshake, which a reused connection skips.
  struct Handshake {
    std::uint64_t thread_id = 0;
    std::uint64_t capabilities = 0;
    unsigned protocol_version = 0;
    unsigned status = 0;
    unsigned server_charset = 0;
    unsigned charset = 0;
    BoundedText<128> server_version;
    BoundedText<64> auth_plugin;
    BoundedText<128> auth_data;
  };
  enum class Outcome {
    kDescribed,
    kCannotBeReset,  // The driver can still use it.
    kBroken,
  };

  static constexpr std::string_view kGoodbye{"\1\0\0\0\1", 5};  // COM_QUIT

  // Straight after the handshake.
  Outcome describe_new(ServerSocket& socket, Time deadline, std::string_view database,
                       bool allows_multi_statements);
  // After COM_SET_OPTION, which no reset undoes.
  void on_option_set() { has_set_option_ = true; }

  [[nodiscard]] bool begin_reset(ServerSocket& socket);
  [[nodiscard]] bool finish_reset(ReplyReader& replies);
  // False after a reset that left something. COM_CHANGE_USER may still clear it.
  [[nodiscard]] bool is_as_new() const { return is_as_new_; }
  [[nodiscard]] bool check_as_new(ServerSocket& socket, Time deadline);

  Handshake handshake;

 private:
  using Description = BoundedText<2048>;

  static Outcome read_description(ReplyReader& replies, Description& description);

  [[nodiscard]] bool is_mariadb() const {
    return handshake.server_version.view().find("MariaDB") != std::string_view::npos;
  }

  bool can_be_reset_ = false;
  bool allows_multi_statements_ = false;
  bool has_set_option_ = false;
  bool is_as_new_ = true;
  bool awaits_profiles_ = false;
  int awaited_acknowledgements_ = 0;
  BoundedText<256> database_;
  BoundedText<160> set_names_;
  Description as_new_;
};

}  // namespace velocity
