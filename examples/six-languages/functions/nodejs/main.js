module.exports = async function (context) {
  return { body: `${process.env.GREETING} from Node.js\n` };
};
