// Accepts connections within maxConnections, owns them, and holds what they share.
#pragma once

#include <ctime>
#include <functional>
#include <list>

#include "instances/server/transport/abandoned_upload.h"
#include "instances/server/transport/connection.h"
#include "instances/server/transport/subscribers.h"
#include "instances/shared/scoreboard/scoreboard.h"

namespace velocity {

class AccessLog;
class Domains;

class HttpServer {
 public:
  // Beyond maxConnections, this many are told 503 at a time. The rest are just closed.
  static constexpr unsigned kRefusalsMax = 256;

  HttpServer(uring::Loop& loop, const TransportSettings& settings, std::uint64_t body_bytes_max,
             Handler& handler, Scoreboard::Writer& scoreboard,
             std::string_view limit_name = "Q.webserver.maxConnections");

  // Other instances accept on a `shared` listener too.
  void accept_on(Fd listener, bool shared, bool secure);
  // io_uring wakes only one of the instances on a listener. This takes what another has left there.
  void accept_waiting();
  // For the secure listeners' next connections. It must come before the first such listener.
  void use_tls(std::shared_ptr<const tls::Context> context) { tls_ = std::move(context); }
  // Requests that wait for a worker have a limit of their own, and must not crowd out those that
  // need none. So there is room for one more connection for each of them.
  void discount(std::function<unsigned()> count_waiting) {
    count_waiting_ = std::move(count_waiting);
  }
  // In place of maxConnections, and how many more sockets may wait for a worker.
  void set_capacity(unsigned connections, unsigned sockets) {
    max_connections_ = connections;
    sockets_max_ = sockets;
  }
  // In place of maxSubscribers, and how many sockets there may be of all kinds together.
  void set_subscriber_capacity(unsigned subscribers, unsigned descriptors) {
    subscribers_.set_capacity(subscribers);
    descriptors_max_ = descriptors;
  }
  void set_body_bytes_max(std::uint64_t bytes) { body_bytes_max_ = bytes; }
  // It must come before the first listener.
  void use_domains(Domains& domains) { domains_ = &domains; }
  // From now on, the connections of trusted proxies must begin with one.
  void expect_proxy_headers() { expects_proxy_headers_ = true; }
  void use_access_log(AccessLog& log) { access_log_ = &log; }
  // Calls back once it has let go of its listeners, and once the last connection has closed.
  void drain(std::function<void()> on_accepting_ended, std::function<void()> on_drained);
  // After the loop has ended: counts and logs the requests that are cut off.
  void close_records();

  // For connections.
  [[nodiscard]] uring::Loop& loop() const { return loop_; }
  [[nodiscard]] Time now() const { return loop_.now(); }
  [[nodiscard]] const TransportSettings& settings() const { return settings_; }
  [[nodiscard]] std::uint64_t body_bytes_max() const { return body_bytes_max_; }
  [[nodiscard]] Counters& counters() const { return scoreboard_.counters(); }
  [[nodiscard]] bool draining() const { return draining_; }
  // A backlog has left little room, so connections end with their responses.
  [[nodiscard]] bool is_crowded() const;
  StreamServices& services() { return services_; }
  Spool& spool() { return services_.spool; }
  std::string_view date();
  void note_idle(Connection& connection) { idle_.push_back(connection.idle_link_); }
  Subscribers& subscribers() { return subscribers_; }
  // Whether one more connection fits within maxConnections, if need be in an idle one's place.
  [[nodiscard]] bool find_place() { return admitted_ < capacity() || make_room(); }
  // For one that has none, or was to be refused. It gets the place whether or not there is room.
  void give_place(Connection& connection);
  // For one that closes, or has only subscribers.
  void free_place(Connection& connection);
  void note_closed(Connection& connection);
  // Large request bodies beyond the first of each connection share maxConnections places with
  // those whose clients have left.
  [[nodiscard]] bool claim_body_place();
  void free_body_place();
  // From a connection that closes while a whole body is being stored, if there is a place for it.
  void take_over_upload(Exchange& exchange, Upload& upload);
  void discard(AbandonedUpload& upload);
  // Passes on a whole request, with what a trusted proxy says about it.
  Screening screen(Exchange& exchange, const std::weak_ptr<Retry>& retry) const;
  void handle(Exchange& exchange) const;
  // For a log::ApplicationScope.
  [[nodiscard]] std::string_view label_of(Exchange& exchange) const;
  // Its whole response is queued, and only the client can still delay it.
  void count_answer(RequestRecord& record) const;
  // Every request ends here, answered or not. A second call does nothing.
  void close_record(Exchange& exchange, std::uint64_t unsent_bytes) const;
  // For a change of protocol. The old one lives until the end of the turn.
  void replace(Connection& old, std::unique_ptr<Connection> successor);

 private:
  struct Listener {
    Listener(HttpServer& server, Fd listening, bool shared, bool is_secure);

    bool secure;
    uring::Descriptor socket;
    uring::Operation accept;
    uring::Timer retry;
  };

  [[nodiscard]] unsigned capacity() const;
  [[nodiscard]] bool is_logging() const;
  void believe_proxy(Exchange& exchange) const;
  void on_accept_ended(Listener& listener, int error);
  void accept_queued(const Listener& listener);
  void on_accepted(const Listener& listener, Fd socket);
  Connection& adopt(std::unique_ptr<Connection> connection);
  bool make_room();
  void tidy();

  uring::Loop& loop_;
  const TransportSettings& settings_;
  unsigned max_connections_ = settings_.max_connections;
  unsigned sockets_max_ = 0;
  unsigned descriptors_max_ = limit_or_all(0U);
  std::uint64_t body_bytes_max_;
  Handler& handler_;
  Scoreboard::Writer& scoreboard_;
  std::string_view limit_name_;  // For the log.
  StreamServices services_;
  AccessLog* access_log_ = nullptr;
  Domains* domains_ = nullptr;
  bool expects_proxy_headers_ = false;
  std::shared_ptr<const tls::Context> tls_;
  std::list<Listener> listeners_;
  Subscribers subscribers_{loop_, settings_.max_subscribers};
  IntrusiveList<Connection> idle_;  // Kept alive; the longest idle first.
  std::list<std::unique_ptr<Connection>> connections_;
  std::list<std::unique_ptr<Connection>>
      closed_;  // Destroyed by tidy(), outside their own callbacks.
  uring::OwningList<AbandonedUpload> abandoned_uploads_{loop_};
  unsigned admitted_ = 0;
  unsigned refused_ = 0;
  unsigned body_places_ = 0;
  uring::Task tidy_;
  std::function<unsigned()> count_waiting_ = [] { return 0U; };
  std::function<void()> on_accepting_ended_;
  std::function<void()> on_drained_;
  bool draining_ = false;
  std::time_t date_time_ = 0;
  std::string date_;
};

}  // namespace velocity
