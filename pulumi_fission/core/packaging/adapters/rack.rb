# frozen_string_literal: true

# Serves a Rack application in place of the image's own, which keeps /healthz and the specialize paths for itself.
module FissionAdapter
  # Gives Thin a body that another thread is still writing.
  class StreamedBody
    def initialize
      @callbacks = []
    end

    def each(&writer) = @writer = writer
    def callback(&block) = @callbacks << block
    def errback = nil
    def succeed = EventMachine.schedule { @callbacks.each(&:call) unless closed? }
    # Thin calls this when the caller has left.
    def fail = @closed = true
    def closed? = @closed

    # The rest is the stream of Rack 3.
    def write(text)
      raise Errno::EPIPE if closed?

      copy = text.dup
      EventMachine.schedule { @writer&.call(copy) }
      copy.bytesize
    end

    def <<(text) = tap { write(text) }
    def flush = self
    def close = nil
    alias close_write close
  end

  # Runs each request in a thread of its own, since Thin would take one at a time and send no body before its end.
  class RackApplication
    PLAIN_PATH = %r{\A(?:/[^/\\]+)*\z}
    FAILURE = [500, { 'content-type' => 'text/plain' }, ['Internal Server Error']].freeze
    SHUTDOWN_SECONDS = 5

    def self.start(file, symbol)
      ENV['RACK_ENV'] ||= 'production' # Otherwise Sinatra answers only for localhost, and shows callers its backtraces.
      application = Failure.attempt do
        prefer_own_gems
        symbol.empty? ? Array(Rack::Builder.parse_file(file)).first : constant(file, symbol)
      end
      end_promptly
      new(application || Failure)
    end

    def self.constant(file, symbol)
      require file
      found = Object.const_get(symbol) if Object.const_defined?(symbol)
      found.respond_to?(:call) ? found : raise(Failure::Unusable, "#{file} has no Rack application named #{symbol}")
    end

    def self.prefer_own_gems
      Gem.loaded_specs.clear # or `bundler/setup` would refuse every version that is not the image's
      ENV['BUNDLE_WITHOUT'] ||= 'development:test'
      ENV['BUNDLE_PATH'] ||= File.join(ROOT, 'vendor/bundle')
      return unless $LOAD_PATH.any? { |folder| folder.to_s.start_with?(ROOT) && File.file?("#{folder}/rack/builder.rb") }

      # The image's middleware still has this request to finish, and could no longer load what it needs for that.
      %i[BodyProxy Utils].each { |name| Rack.const_get(name) if Rack.const_defined?(name) }
      $LOADED_FEATURES.reject! { |file| file.match?(%r{/lib/rack(\.rb\z|/)}) }
      Object.send(:remove_const, :Rack)
      require 'rack'
    end

    # Thin would wait for ever for a stream to end.
    def self.end_promptly
      previous = trap('TERM') do |signal|
        Thread.new { exit!(0) if sleep(SHUTDOWN_SECONDS) }
        previous.respond_to?(:call) ? previous.call(signal) : exit
      end
    end

    def initialize(application)
      @application = application
    end

    def call(env)
      called = env['HTTP_X_FISSION_GATEWAY_PATH'] || env['HTTP_X_FISSION_FULL_URL']
      # A restarted fetcher asks for the function again, and the pod is not ready until that succeeds.
      return [201, { 'Content-Length' => '0' }, []] if !called && env['PATH_INFO'] == '/v2/specialize'

      mount(env, called.to_s.split('?').first.to_s)
      # Without these keys, Sinatra streams as it does on any threaded server.
      reply = env.delete('async.callback')
      env.delete('async.close')
      reply.receiver.comm_inactivity_timeout = 0 # Thin hangs up after 30 silent seconds.
      env['rack.multithread'] = true
      Thread.new { answer(env, reply) }
      throw :async
    end

    private

    def mount(env, called)
      env['HTTP_HOST'] = env['HTTP_X_FORWARDED_HOST']&.slice(/[^,\s]+/) || env['HTTP_HOST']
      decode = ->(path) { path.b.gsub(/%(\h\h)/) { Regexp.last_match(1).hex.chr } }
      arrived = decode.call(env['PATH_INFO'])
      cuts = (0...called.size).lazy.select { |at| called[at] == '/' }.first(32)
      cut = cuts.find { |at| decode.call(called[at..]) == arrived } || (called.size if arrived == '/')
      return unless cut && PLAIN_PATH.match?(called[0, cut])

      env['SCRIPT_NAME'] = called[0, cut]
      env['PATH_INFO'] = called[cut..] if cut < called.size
    end

    def answer(env, reply)
      mount = env['SCRIPT_NAME']
      deadline = TimeLimit.new_deadline
      status, headers, body = TimeLimit.within(deadline) { response_to(env) }
      headers = Front.with_revision(headers).to_h do |name, value|
        [name, name.casecmp?('location') ? under_mount(mount, env['HTTP_HOST'], value) : FissionAdapter.header_text(name, value)]
      end
      return TimeLimit.within(deadline) { stream(env, reply, status, headers, body) } unless body.respond_to?(:to_ary)

      parts = body.to_enum(:each).to_a
      EventMachine.schedule { reply.call([status, headers, parts]) }
    ensure
      body.close if body.respond_to?(:close)
    end

    def stream(env, reply, status, headers, body)
      env['HTTP_CONNECTION'] = 'close' # or the next request could arrive before Thin knows that this one has ended
      streamed = StreamedBody.new
      EventMachine.schedule { reply.call([status, headers, streamed]) }
      body.respond_to?(:each) ? body.each { |part| streamed.write(part) } : body.call(streamed)
    rescue Errno::EPIPE
      nil
    ensure
      streamed.succeed
    end

    def response_to(env)
      @application.call(env).to_a
    rescue StandardError, ScriptError, SystemStackError => e
      warn e.full_message(highlight: false)
      FAILURE
    end

    # Puts the mount point in front of a redirect such as `/login`, unless the application has done so.
    # Sinatra writes the origin in front of such a path.
    def under_mount(mount, host, location)
      origin = location[%r{\Ahttps?://#{Regexp.escape(host.to_s)}(?=/)}].to_s
      path = location.delete_prefix(origin)
      is_own = path.match?(%r{\A/(?!/)}) && !"#{path[/[^?#]*/]}/".start_with?("#{mount}/")
      is_own ? origin + mount + path : location
    end
  end
end
