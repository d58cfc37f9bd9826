import { Router } from "express";

interface Note {
  id: number;
  text: string;
}

const notes: Note[] = [];

export const router = Router()
  .post("/", (request, response) => {
    const note = { id: notes.length, text: String(request.body.text) };
    notes.push(note);
    response.status(201).location(`${request.baseUrl}/${note.id}`).json(note);
  })
  .get("/:id", (request, response) => {
    const note = notes[Number(request.params.id)];
    if (note) response.json(note);
    else response.sendStatus(404);
  });
