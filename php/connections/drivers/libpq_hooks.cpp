#include "php/connections/drivers/libpq_hooks.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <netdb.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "core/base/log.h"
#include "php/connections/drivers/imports.h"
#include "php/connections/drivers/keeping.h"
#include "php/zend/frames.h"
#include "php/zend/ini_entries.h"
#include "php/zend/intercept.h"
#include "php/zend/modules.h"

namespace velocity {
namespace {

struct PGconn;

// PHP's headers can be had without libpq's.
struct Libpq {
  static constexpr int kConnectionOk = 0;
  enum class Transaction : int { kIdle, kActive, kOpen, kFailed, kUnknown };

  PGconn* (*connect)(const char*);
  void (*finish)(PGconn*);
  int (*status)(const PGconn*);
  Transaction (*transaction)(const PGconn*);
  int (*socket)(const PGconn*);
  const char* (*parameter)(const PGconn*, const char*);
  void* (*ssl)(PGconn*, const char*);
  int (*has_gss)(PGconn*);
} libpq;

// A PQconnectdb() that is under way.
struct Startup {
  KeptConnection* reused = nullptr;  // Null for a true connect.
  PostgresSession::Messages answer;
  std::size_t answered_bytes = 0;

  // Of a true connect.
  int hosts_tried = 0;
  bool has_tls = false;
  BoundedText<8 * kKiB> received;
};
Startup* startup = nullptr;

KeptConnection* connection_at(int socket) {
  if (keeping.pool == nullptr || socket < 0) return nullptr;
  return keeping.pool->find(
      [&](const KeptConnection& each) { return each.borrowed_socket == socket; });
}

bool is_answered_from_memory(int socket) {
  return startup != nullptr && startup->reused != nullptr &&
         startup->reused->borrowed_socket == socket &&
         startup->answered_bytes < startup->answer.view().size();
}

tls::ClientRecords* tls_at(int socket) {
  KeptConnection* connection = connection_at(socket);
  return connection != nullptr ? connection->socket.tls() : nullptr;
}

// What libpq has from the C library and OpenSSL

// It is abstract, and nothing listens there.
struct AddressOfKept {
  static constexpr std::array kMark = std::to_array("\0velocity kept connection");

  sa_family_t family = AF_UNIX;
  std::remove_const_t<decltype(kMark)> mark = kMark;
  int number = -1;  // The worker's own descriptor.
};

int resolve(const char* host, const char* port, const addrinfo* hints, addrinfo** list) {
  if (startup != nullptr) ++startup->hosts_tried;
  if (startup == nullptr || startup->reused == nullptr) {
    return ::getaddrinfo(host, port, hints, list);
  }
  // One block, as freeaddrinfo() expects.
  auto* entry = static_cast<addrinfo*>(std::calloc(1, sizeof(addrinfo) + sizeof(sockaddr_un)));
  if (entry == nullptr) return EAI_MEMORY;
  const AddressOfKept address{.number = startup->reused->socket.number()};
  entry->ai_family = AF_UNIX;
  entry->ai_socktype = SOCK_STREAM;
  entry->ai_addr = static_cast<sockaddr*>(std::memcpy(entry + 1, &address, sizeof address));
  entry->ai_addrlen = sizeof(sockaddr_un);
  *list = entry;
  return 0;
}

// To cancel a query, libpq connects once more to the address that it knows.
int connect_to_peer_of(int kept, int socket) {
  sockaddr_storage peer{};
  socklen_t size = sizeof peer;
  if (::getpeername(kept, reinterpret_cast<sockaddr*>(&peer), &size) != 0) return -1;
  const Fd made{::socket(peer.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  if (!made || ::dup3(made.borrow(), socket, O_CLOEXEC) < 0) return -1;
  return ::connect(socket, reinterpret_cast<sockaddr*>(&peer), size);
}

int connect_socket(int socket, const sockaddr* address, socklen_t size) {
  if (startup != nullptr && startup->reused != nullptr) {
    startup->reused->borrowed_socket = socket;
    return ::dup3(startup->reused->socket.number(), socket, O_CLOEXEC) < 0 ? -1 : 0;
  }
  if (startup != nullptr) {
    if (address->sa_family == AF_UNIX) ++startup->hosts_tried;
    startup->has_tls = false;
    startup->received = "";
  }
  AddressOfKept kept;
  if (address->sa_family == AF_UNIX && size >= sizeof kept) {
    std::memcpy(static_cast<void*>(&kept), address, sizeof kept);
    if (kept.mark == AddressOfKept::kMark) return connect_to_peer_of(kept.number, socket);
  }
  return ::connect(socket, address, size);
}

int close_descriptor(int number) {
  if (KeptConnection* connection = connection_at(number)) {
    if (startup != nullptr && startup->reused == connection) startup->reused = nullptr;
    keeping.pool->end_tls_and_discard(*connection);
  }
  return ::close(number);
}

ssize_t send_bytes(int socket, const void* bytes, std::size_t size, int flags) {
  if (is_answered_from_memory(socket)) {
    return static_cast<ssize_t>(size);
  }
  tls::ClientRecords* tls = tls_at(socket);
  if (tls == nullptr) return ::send(socket, bytes, size, flags);
  SocketTransport transport{socket};
  return tls->write(transport, {static_cast<const char*>(bytes), size});
}

ssize_t receive_bytes(int socket, void* room, std::size_t size, int flags) {
  auto* text = static_cast<char*>(room);
  if (is_answered_from_memory(socket)) {
    const std::size_t count = startup->answer.view().copy(text, size, startup->answered_bytes);
    startup->answered_bytes += count;
    return static_cast<ssize_t>(count);
  }
  if (tls::ClientRecords* tls = tls_at(socket)) {
    SocketTransport transport{socket};
    return tls->read(transport, {text, size});
  }
  const ssize_t got = ::recv(socket, room, size, flags);
  if (startup != nullptr && !startup->has_tls && got > 0) {
    startup->received += {text, static_cast<std::size_t>(got)};
  }
  return got;
}

int poll_socket(pollfd* sockets, nfds_t count, int milliseconds) {
  if (count == 1 && (sockets->events & POLLIN) != 0) {
    const tls::ClientRecords* tls = tls_at(sockets->fd);
    if (is_answered_from_memory(sockets->fd) || (tls != nullptr && tls->has_input())) {
      sockets->revents = POLLIN;
      return 1;
    }
  }
  return ::poll(sockets, count, milliseconds);
}

SSL* make_ssl(SSL_CTX* context) {
  SSL* ssl = SSL_new(context);
  if (startup != nullptr && ssl != nullptr) {
    startup->has_tls = true;
    tls::follow_client(*ssl);
  }
  return ssl;
}

int read_ssl(SSL* ssl, void* room, int size) {
  const int got = SSL_read(ssl, room, size);
  if (startup != nullptr && got > 0) {
    startup->received += {static_cast<const char*>(room), static_cast<std::size_t>(got)};
  }
  return got;
}

// What PHP has from libpq

bool is_persistent_call() {
  constexpr zend_ulong kPdoAttrPersistent = 12;
  zend_execute_data* call = EG(current_execute_data);
  if (call == nullptr || call->func == nullptr) return false;
  if (is_named(*call->func, "pg_pconnect")) return is_ini_on("pgsql.allow_persistent");
  const zval* options = argument(call, 4);  // Of PDO's constructor, or of PDO::connect().
  if (options == nullptr || Z_TYPE_P(options) != IS_ARRAY) return false;
  zval* wish = zend_hash_index_find(Z_ARRVAL_P(options), kPdoAttrPersistent);
  return wish != nullptr && zend_is_true(wish);
}

ConnectionKey key_of(const char* connection_string) {
  KeyBuilder key{"libpq"};
  key.add(connection_string);
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (std::string_view{*variable}.starts_with("PG")) key.add(*variable);
  }
  return key.finish();
}

PGconn* run_startup(Startup& its_startup, const char* connection_string) {
  startup = &its_startup;
  PGconn* made = libpq.connect(connection_string);
  startup = nullptr;
  return made;
}

// Null if libpq did not take it, as when the script demands a certain kind of authentication.
PGconn* reuse(KeptConnection& connection, const char* connection_string) {
  Startup answered;
  answered.reused = &connection;
  answered.answer = std::get<PostgresSession>(connection.session).startup();
  PGconn* made = run_startup(answered, connection_string);
  if (libpq.status(made) != Libpq::kConnectionOk) {
    if (answered.reused != nullptr) keeping.pool->discard(connection);
    libpq.finish(made);
    return nullptr;
  }
  if (answered.reused != nullptr) {  // Else libpq has gone on to another host.
    connection.borrower = made;
    keeping.pool->count(connection);
  }
  return made;
}

PGconn* connect_to_postgres(const char* connection_string) {
  ConnectionPool* pool = keeping.pool_for(is_persistent_call());
  if (pool == nullptr) return libpq.connect(connection_string);
  const ConnectionKey key = key_of(connection_string);
  if (KeptConnection* idle = pool->check_out(key)) {
    if (PGconn* reused = reuse(*idle, connection_string)) return reused;
  }

  Startup watched;
  PGconn* made = run_startup(watched, connection_string);
  // One to a later host is not kept, so that the first is used again as soon as it is back.
  if (libpq.status(made) != Libpq::kConnectionOk || watched.hosts_tried != 1 ||
      libpq.has_gss(made) != 0) {
    return made;
  }
  if (KeptConnection* connection = pool->reserve<PostgresSession>(key)) {
    connection->borrower = made;
    connection->borrowed_socket = libpq.socket(made);
    pool->count(*connection);
    if (!std::get<PostgresSession>(connection->session).learn_startup(watched.received.view())) {
      pool->discard(*connection);
    }
  }
  return made;
}

void release(KeptConnection& connection, PGconn* postgres) {
  using enum Libpq::Transaction;
  const Libpq::Transaction transaction = libpq.transaction(postgres);
  if (transaction == kActive || transaction == kUnknown || has_request_bailed_out()) return;
  const int socket = connection.borrowed_socket;
  if (!connection.socket.is_taken_over() &&
      !connection.socket.take_over(socket, static_cast<SSL*>(libpq.ssl(postgres, "OpenSSL")))) {
    return;
  }
  auto& session = std::get<PostgresSession>(connection.session);
  session.set_in_transaction(transaction != kIdle);
  session.update_parameters([&](const char* name) { return libpq.parameter(postgres, name); });
  if (!keeping.pool->release(connection)) keeping.pool->discard(connection);
  // libpq's Terminate must go nowhere.
  ::dup3(keeping.pool->placeholder(), socket, O_CLOEXEC);
}

void finish_with_postgres(PGconn* postgres) {
  if (KeptConnection* connection = keeping.borrowed_by(postgres)) release(*connection, postgres);
  libpq.finish(postgres);
}

template <class Function>
Redirection to(std::string_view name, Function* replacement) {
  return {name, reinterpret_cast<void*>(replacement)};
}

bool find_libpq(void* extension) {
  return ::dlsym(extension, "SSL_new") == reinterpret_cast<void*>(&SSL_new) &&
         look_up(extension, libpq.connect, "PQconnectdb") &&
         look_up(extension, libpq.finish, "PQfinish") &&
         look_up(extension, libpq.status, "PQstatus") &&
         look_up(extension, libpq.transaction, "PQtransactionStatus") &&
         look_up(extension, libpq.socket, "PQsocket") &&
         look_up(extension, libpq.parameter, "PQparameterStatus") &&
         look_up(extension, libpq.ssl, "PQsslStruct") &&
         look_up(extension, libpq.has_gss, "PQgssEncInUse");
}

}  // namespace

void hook_libpq() {
  const std::array in_libpq{to("getaddrinfo", resolve),    to("connect", connect_socket),
                            to("close", close_descriptor), to("send", send_bytes),
                            to("recv", receive_bytes),     to("poll", poll_socket),
                            to("SSL_new", make_ssl),       to("SSL_read", read_ssl)};
  const std::array in_php{to("PQconnectdb", connect_to_postgres),
                          to("PQfinish", finish_with_postgres)};
  for (const std::string_view name : {"pgsql", "pdo_pgsql"}) {
    const zend_module_entry* extension = find_extension(name);
    if (extension == nullptr) continue;
    const bool is_hooked =
        find_libpq(extension->handle != nullptr ? extension->handle : RTLD_DEFAULT) &&
        redirect_imports(reinterpret_cast<void*>(libpq.connect), in_libpq) &&
        redirect_imports(reinterpret_cast<void*>(extension->module_startup_func), in_php);
    if (!is_hooked) {
      log::warning("{} is built with a libpq whose connections cannot be kept", name);
    }
  }
}

}  // namespace velocity
