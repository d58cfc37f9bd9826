import express from "express";
import { router } from "./notes.js";

const app = express();
app.use(express.json());
app.get("/", (_request, response) => response.json({ message: "Hello from TypeScript" }));
app.get("/healthz", (_request, response) => response.send("ok"));
app.use("/notes", router);

app.listen(process.env.PORT ?? 3000);
