require 'digest'
require 'json'
require 'rack'

RELEASED = Queue.new
json = ->(value) { [200, { 'content-type' => 'application/json' }, [JSON.generate(value)]] }
text = ->(value, headers = {}) { [200, { 'content-type' => 'text/plain', **headers }, [value]] }

use Rack::Head
run(lambda do |env|
  request = Rack::Request.new(env)
  case request.path_info
  when '/' then text.call('home')
  when %r{\A/echo/(.+)}
    json.call(
      method: request.request_method, rest: Rack::Utils.unescape_path(Regexp.last_match(1)),
      query: Array(Rack::Utils.parse_query(request.query_string)['a']), many: env['HTTP_X_MANY'].to_s.split(/, ?/),
      cookies: request.cookies, body: Digest::SHA256.hexdigest(request.body&.read.to_s)
    )
  when '/upload' then json.call([request.POST['note'], request.POST['file'][:filename], request.POST['file'][:tempfile].size])
  when '/cookies' then text.call('set', 'set-cookie' => ['a=1; path=/', 'b=2; path=/'], 'vary' => %w[Accept Cookie])
  when '/healthz' then text.call('own')
  when '/empty' then [204, {}, []]
  when '/error' then raise 'failed'
  when '/stream' then [200, {}, Enumerator.new { |out| out << "first\n" << RELEASED.pop }]
  when '/release' then text.call('released').tap { RELEASED << "second\n" }
  when '/redirect' then [302, { 'location' => "#{request.base_url}/healthz" }, []] # as Sinatra writes it
  when '/link' then text.call("#{request.base_url}#{request.script_name}/healthz")
  when '/rack' then text.call(Rack::RELEASE)
  else [404, {}, []]
  end
end)
