#include "php/connections/drivers/mysqlnd_hooks.h"

#include "core/base/text.h"
#include "php/connections/drivers/imports.h"
#include "php/zend/frames.h"
#include "php/zend/ini_entries.h"
#include "php/zend/modules.h"

extern "C" {
#include <ext/mysqlnd/mysqlnd.h>
// These need that one.
#include <ext/mysqli/php_mysqli_structs.h>
#include <ext/mysqlnd/mysqlnd_alloc.h>
#include <ext/mysqlnd/mysqlnd_connection.h>
#include <ext/mysqlnd/mysqlnd_ext_plugin.h>
}

namespace velocity {
namespace {

using Mysqlnd = MYSQLND_CONN_DATA;

constexpr kept_stream::Operations kMysqlOperations{kept_stream::write, kept_stream::read,
                                                   kept_stream::close, kept_stream::set_option};

MYSQLND_CLASS_METHODS_TYPE(mysqlnd_conn_data) own_methods;
decltype(&mysqlnd_find_charset_nr) find_charset = nullptr;
// What the stream that mysqlnd makes next is to borrow.
KeptConnection* awaits_stream = nullptr;

struct Login {
  const MYSQLND_CSTRING* address;
  const MYSQLND_CSTRING* user;
  const MYSQLND_CSTRING* password;
  const MYSQLND_CSTRING* database;
  unsigned flags;
};

std::string_view text_of(const MYSQLND_CSTRING* text) { return {text->s, text->l}; }
php_stream* stream_of(Mysqlnd* mysql) { return mysql->vio->data->m.get_stream(mysql->vio); }
MysqlSession& mysql_session(KeptConnection& connection) {
  return std::get<MysqlSession>(connection.session);
}

// mysqli_init() marks each handle as persistent, in case its host turns out to be.
bool is_persistent(const Mysqlnd& mysql) {
  if (!mysql.persistent || calling_extension() != "mysqli") return mysql.persistent;
  const zend_execute_data* call = EG(current_execute_data);
  const std::string_view host =
      text_argument(call, is_named(*call->func, "mysqli_real_connect") ? 2 : 1);
  return starts_with_ignoring_case(host.empty() ? ini_text("mysqli.default_host") : host, "p:") &&
         is_ini_on("mysqli.allow_persistent");
}

// The statements of MYSQL_INIT_COMMAND are no part of it, since mysqlnd sends them each time.
std::optional<ConnectionKey> key_of(const Mysqlnd& mysql, const Login& login) {
  std::string_view address = text_of(login.address);
  const std::string_view transport = take_until(address, ':');
  if ((login.flags & CLIENT_COMPRESS) != 0 ||
      kept_stream::is_relative(transport, address.substr(2)))
    return std::nullopt;
  KeyBuilder key{"mysqlnd"};
  for (const auto* text : {login.address, login.user, login.password, login.database}) {
    key.add(text_of(text));
  }
  const MYSQLND_SESSION_OPTIONS& options = *mysql.options;
  const MYSQLND_VIO_OPTIONS& tls = mysql.vio->data->options;
  for (const char* text : {options.charset_name, options.auth_protocol, tls.ssl_key, tls.ssl_cert,
                           tls.ssl_ca, tls.ssl_capath, tls.ssl_cipher, tls.ssl_passphrase,
                           mysql.protocol_frame_codec->data->sha256_server_public_key}) {
    key.add(text);
  }
  key.add(login.flags);
  key.add(tls.ssl_verify_peer);
  key.add(options.max_allowed_packet);
  if (options.connect_attr != nullptr && !key.add(*options.connect_attr)) return std::nullopt;
  return key.finish();
}

// A later COM_CHANGE_USER starts from these.
void save_authentication(const Mysqlnd& mysql, MysqlSession::Handshake& saved) {
  const char* plugin = mysql.options->auth_protocol;
  saved.auth_plugin = plugin != nullptr ? plugin : "";
  saved.auth_data = {mysql.authentication_plugin_data.s, mysql.authentication_plugin_data.l};
}

bool save_handshake(const Mysqlnd& mysql, MysqlSession::Handshake& saved) {
  if (mysql.charset == nullptr || mysql.greet_charset == nullptr) return false;
  saved.thread_id = mysql.thread_id;
  saved.capabilities = mysql.server_capabilities;
  saved.protocol_version = mysql.protocol_version;
  saved.status = mysql.upsert_status->server_status;
  saved.server_charset = mysql.greet_charset->nr;
  saved.charset = mysql.charset->nr;
  saved.server_version = mysql.server_version;
  return saved.server_version.is_whole();
}

// mysqlnd frees these with an allocator of its own, which may keep a size in front of them.
decltype(&mysqlnd_allocator) allocator = nullptr;

char* copy_for(const Mysqlnd& mysql, std::string_view text) {
  auto* copy = static_cast<char*>(allocator->m_pemalloc(text.size() + 1, mysql.persistent));
  copy[text.copy(copy, text.size())] = '\0';
  return copy;
}

void restore_handshake(Mysqlnd& mysql, const MysqlSession::Handshake& saved, bool has_tls) {
  mysql.thread_id = saved.thread_id;
  mysql.server_capabilities = saved.capabilities;
  mysql.protocol_version = saved.protocol_version;
  UPSERT_STATUS_RESET(mysql.upsert_status);
  mysql.upsert_status->server_status = saved.status;
  mysql.greet_charset = find_charset(saved.server_charset);
  mysql.charset = find_charset(saved.charset);
  mysql.server_version = copy_for(mysql, saved.server_version.view());
  mysql.authentication_plugin_data = {copy_for(mysql, saved.auth_data.view()),
                                      saved.auth_data.view().size()};
  char*& plugin = mysql.options->auth_protocol;
  if (plugin != nullptr) allocator->m_pefree(plugin, mysql.persistent);
  plugin = copy_for(mysql, saved.auth_plugin.view());
  mysql.vio->data->ssl = has_tls;
}

// So that mysqlnd can shake hands as if for the first time.
void undo_handshake(Mysqlnd* mysql) {
  mysql->vio->data->m.close_stream(mysql->vio, mysql->stats, mysql->error_info);
  mysql->vio->data->ssl = false;
  if (char* version = std::exchange(mysql->server_version, nullptr)) {
    allocator->m_pefree(version, mysql->persistent);
  }
  SET_EMPTY_ERROR(mysql->error_info);
  SET_CONNECTION_STATE(&mysql->state, CONN_ALLOCED);
}

// Runs `connect`, whose stream borrows the connection. That stream's close discards it.
template <class Connect>
bool connect_with(KeptConnection& connection, Connect connect) {
  awaits_stream = &connection;
  const bool has_connected = connect() == PASS;
  if (KeptConnection* unclaimed = std::exchange(awaits_stream, nullptr)) {
    keeping.pool->discard(*unclaimed);
  }
  return has_connected;
}

// Only COM_CHANGE_USER takes back a role, or the choice of a database where there was none.
bool log_in_again(Mysqlnd* mysql, const Login& login, KeptConnection& connection) {
  SET_CONNECTION_STATE(&mysql->state, CONN_READY);
  const bool has_logged_in =
      own_methods.change_user(mysql, login.user->s, login.password->s, login.database->s, true,
                              login.password->l) == PASS;
  if (!has_logged_in || keeping.borrowed_by(stream_of(mysql)) != &connection) return false;
  mysql->upsert_status->server_status = mysql_session(connection).handshake.status;
  return mysql_session(connection)
      .check_as_new(connection.socket, Clock::now() + ConnectionPool::kReplyTimeMax);
}

bool reuse(Mysqlnd* mysql, const Login& login, KeptConnection& connection) {
  MYSQLND_VIO* io = mysql->vio;
  const bool has_connected = connect_with(connection, [&] {
    return io->data->m.connect(io, *login.address, mysql->persistent, mysql->stats,
                               mysql->error_info);
  });
  if (!has_connected || keeping.borrowed_by(stream_of(mysql)) == nullptr) return false;
  MYSQLND_PFC* codec = mysql->protocol_frame_codec;
  codec->data->m.reset(codec, mysql->stats, mysql->error_info);
  const MysqlSession& session = mysql_session(connection);
  restore_handshake(*mysql, session.handshake, connection.socket.tls() != nullptr);
  return session.is_as_new() || log_in_again(mysql, login, connection);
}

// False if the connection is no longer of any use to mysqlnd.
bool prepare_to_keep(Mysqlnd* mysql, const Login& login) {
  php_stream* stream = stream_of(mysql);
  KeptConnection* connection = keeping.borrowed_by(stream);
  if (connection == nullptr) return true;
  keeping.pool->count(*connection);
  MysqlSession& session = mysql_session(*connection);
  if (!save_handshake(*mysql, session.handshake) || !kept_stream::take_over(stream, *connection)) {
    keeping.pool->discard(*connection);
    return true;
  }
  return session.describe_new(connection->socket, Clock::now() + ConnectionPool::kReplyTimeMax,
                              text_of(login.database),
                              (login.flags & CLIENT_MULTI_STATEMENTS) != 0) !=
         MysqlSession::Outcome::kBroken;
}

enum_func_status connect_handshake(Mysqlnd* mysql, const MYSQLND_CSTRING* const address,
                                   const MYSQLND_CSTRING* const user,
                                   const MYSQLND_CSTRING* const password,
                                   const MYSQLND_CSTRING* const database, const unsigned flags) {
  const auto shake_hands = [&] {
    return own_methods.connect_handshake(mysql, address, user, password, database, flags);
  };
  const Login login{address, user, password, database, flags};
  ConnectionPool* pool = keeping.pool_for(is_persistent(*mysql));
  const auto key = pool != nullptr ? key_of(*mysql, login) : std::nullopt;
  if (!key) return shake_hands();

  if (KeptConnection* idle = pool->check_out(*key)) {
    if (reuse(mysql, login, *idle)) {
      pool->count(*idle);
      return PASS;
    }
    undo_handshake(mysql);
  }
  if (KeptConnection* fresh = pool->reserve<MysqlSession>(*key)) {
    if (!connect_with(*fresh, shake_hands)) return FAIL;
    if (prepare_to_keep(mysql, login)) return PASS;
    undo_handshake(mysql);
  }
  return shake_hands();
}

enum_func_status send_close(Mysqlnd* mysql) {
  php_stream* stream = stream_of(mysql);
  KeptConnection* connection = keeping.borrowed_by(stream);
  if (connection != nullptr && GET_CONNECTION_STATE(&mysql->state) == CONN_READY &&
      stream->readpos == stream->writepos && !has_request_bailed_out()) {
    save_authentication(*mysql, mysql_session(*connection).handshake);
    // In this state mysqlnd closes its stream without a word.
    if (keeping.pool->release(*connection)) SET_CONNECTION_STATE(&mysql->state, CONN_QUIT_SENT);
  }
  return own_methods.send_close(mysql);
}

enum_func_status set_server_option(Mysqlnd* const mysql, enum_mysqlnd_server_option option) {
  if (KeptConnection* connection = keeping.borrowed_by(stream_of(mysql))) {
    mysql_session(*connection).on_option_set();
  }
  return own_methods.set_server_option(mysql, option);
}

}  // namespace

// It is often a shared extension, so nothing of it can be linked.
void hook_mysqlnd() {
  decltype(&mysqlnd_plugin_methods_xetters) tables = nullptr;
  if (!look_up(RTLD_DEFAULT, tables, "mysqlnd_plugin_methods_xetters") ||
      !look_up(RTLD_DEFAULT, allocator, "mysqlnd_allocator") ||
      !look_up(RTLD_DEFAULT, find_charset, "mysqlnd_find_charset_nr")) {
    return;
  }
  auto& methods = *tables->connection_data.get();
  own_methods = methods;
  methods.connect_handshake = connect_handshake;
  methods.send_close = send_close;
  methods.set_server_option = set_server_option;
}

void forget_unfinished_mysqlnd_connect() { awaits_stream = nullptr; }

void forget_idle_mysqli_links() {
  if (const zend_module_entry* mysqli = find_extension("mysqli")) {
    static_cast<zend_mysqli_globals*>(mysqli->globals_ptr)->num_inactive_persistent = 0;
  }
}

bool claim_mysqlnd_stream(php_stream* stream) {
  if (awaits_stream == nullptr) return false;
  std::exchange(awaits_stream, nullptr)->borrower = stream;
  kept_stream::wrap(stream, kMysqlOperations);
  return true;
}

}  // namespace velocity
