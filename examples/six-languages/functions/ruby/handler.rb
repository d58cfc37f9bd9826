def handler(context)
  "#{ENV.fetch("GREETING")} from Ruby\n"
end
