import express from "express";

const app = express();
app.get("/", (_request, response) => response.json({ message: "Hello from Express" }));
app.get("/greet/:name", (request, response) => response.json({ message: `Hello, ${request.params.name}` }));

app.listen(process.env.PORT ?? 3000);
