// One request on its way to an upstream, and the response or the tunnel that comes of it. Each side
// is read only as fast as the other takes the bytes.
#pragma once

#include "core/base/log.h"
#include "core/routing/router.h"
#include "instances/server/exchange/exchange.h"
#include "instances/server/proxy/upstream_connection.h"

namespace velocity {

class ReverseProxy;

// Finds a Unix socket with an application's rights, and returns an O_PATH descriptor.
using SocketFinder = std::function<Result<Fd>(const std::string& path)>;

// What a site says of one request. The route's views last only during ReverseProxy::forward().
struct ProxyOrder {
  const SiteSettings& site;
  const route::Proxy& route;
  std::string_view host;  // The request's, or the server's address if it names none.
  std::optional<Duration> timeout;
  bool streams_body = false;  // After Exchange::stream_body().
  // Where applications have several users. It goes with its release.
  std::weak_ptr<SocketFinder> socket_finder;
};

// What the requests of one site to one upstream share.
struct UpstreamState {
  UpstreamState(uring::Loop& loop, std::optional<uring::HelperThreads>& threads,
                const Upstream& configured, std::size_t& waiting);

  const Upstream& upstream;
  std::string_view application = log::ApplicationScope::innermost();
  std::vector<Field> headers;
  UpstreamAddresses addresses;
  KeptConnections kept;
  std::size_t& requests;  // That wait at its address, from any site or rule.
  log::Throttle failure_lines;
};

class ProxiedRequest final : public uring::Owned<ProxiedRequest>,
                             private Responder,
                             private UpstreamConnection::User,
                             private UpstreamAddresses::Waiter {
 public:
  ProxiedRequest(ReverseProxy& proxy, UpstreamState& state, Exchange& client,
                 const ProxyOrder& order);

  // It may have answered and ended by the time that this returns.
  void start();

 private:
  enum class Stage {
    kConnecting,  // The upstream has got nothing.
    kAsking,
    kAnswered,  // Something has come back, but no final head.
    kBody,
    kEventStream,
    kTunnel,
    kEnded,
  };
  enum class Upload { kWhole, kStreaming, kStreamed };

  // These are in connecting.cpp.
  void connect();
  void look_up_and_dial();
  void on_looked_up() override;
  void dial();
  Result<Fd> open_socket(const SocketAddress& address) const;
  void on_connect_failed(int error);
  void use(UpstreamConnection& connection);
  void close_connection();
  [[nodiscard]] bool is_repeatable() const;

  // From the client to the upstream.
  void on_sent() override;
  void send_from_file();
  void on_input(std::string_view bytes) override;
  void on_input_end() override;
  void send_input(std::initializer_list<std::string_view> pieces);

  // And back.
  void on_received(std::string_view bytes) override;
  void on_head(const ResponseHead& head);
  void start_response(ResponseHead head);
  void on_output_drained() override;

  // The ways to end.
  void on_ended(int error) override;
  void on_abort() override;
  void on_half_close() override;
  void on_draining() override;
  void on_timeout();
  void note_progress();
  void finish(bool keeps_connection);
  void fail_with(int status, std::string_view cause);
  void end();
  void free_place();

  ReverseProxy& proxy_;
  UpstreamState& state_;
  Exchange& client_;
  Stage stage_ = Stage::kConnecting;
  Upload upload_;
  bool wants_tunnel_;
  bool holds_place_ = true;  // Among the requests that wait, which subscribers do not.
  bool has_client_closed_;
  Duration silence_max_;

  std::string head_;
  std::string early_input_;        // What came before the upstream had taken the head.
  std::uint64_t file_offset_ = 0;  // In a body that was stored.
  std::string prefix_;             // These two are as in the route.
  std::string_view replacement_;

  std::weak_ptr<SocketFinder> socket_finder_;
  AddressList addresses_;  // Null unless it has dialled.
  std::size_t first_address_ = 0;
  std::size_t addresses_tried_ = 0;
  std::string connect_failure_;
  UpstreamConnection* connection_ = nullptr;
  uring::Timer timer_;
};

}  // namespace velocity
